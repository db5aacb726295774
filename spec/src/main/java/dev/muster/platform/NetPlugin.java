package dev.muster.platform;

import dev.muster.Internal;
import java.util.List;
import java.util.OptionalLong;

/**
 * A plugin's {@code ncclNet_t}: messages over connections that go one way. Where a call gives
 * nothing, make it again later.
 */
@Internal
public interface NetPlugin extends Plugin {
  /**
   * Connects to a listener. Version 4 may wait for the other end; later ones must not.
   *
   * @param handle the address of a copy of the listener's, which is the same for every try
   */
  @Call(value = "netConnect", net = NetError.SYSTEM_ERROR)
  @Acquires(Resource.NET_COMM)
  OptionalLong connect(int device, long handle);

  /** The receiving end of a connection. Version 4 may wait for it; later ones must not. */
  @Call(value = "netAccept", net = NetError.SYSTEM_ERROR)
  @Acquires(Resource.NET_COMM)
  OptionalLong accept(long listener);

  /** Begins to send one message, and gives the request. Version 4 drops the tag. */
  @Call(value = "netIsend", net = NetError.SYSTEM_ERROR)
  OptionalLong send(long comm, Region data, int tag);

  /**
   * Begins to receive a message into each buffer, which may be larger, and gives the request.
   *
   * @param tags one for each buffer
   * @throws PlatformException {@link NetError#INVALID_ARGUMENT} for several buffers in version 4
   */
  @Call(value = "netIrecv", net = NetError.SYSTEM_ERROR)
  OptionalLong receive(long comm, List<Region> buffers, int[] tags);

  /** Begins to make received bytes visible to the GPU; gives no request if none is needed. */
  @Call(value = "netIflush", net = NetError.SYSTEM_ERROR)
  OptionalLong flush(long comm, List<Region> buffers);

  /** Closes a sending end. */
  @Call("netCloseSend")
  @Releases(Resource.NET_COMM)
  void closeSend(long comm);

  /** Closes a receiving end. */
  @Call("netCloseRecv")
  @Releases(Resource.NET_COMM)
  void closeReceive(long comm);
}
