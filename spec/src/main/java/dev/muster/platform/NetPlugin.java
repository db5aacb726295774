package dev.muster.platform;

import dev.muster.Internal;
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

  /**
   * Drops a connect that has given nothing yet. NCCL's plugins cannot: their caller must go on
   * calling {@link #connect} until it ends.
   *
   * @return whether nothing is left of the connect
   */
  default boolean cancelConnect(long handle) {
    return false;
  }

  /** The receiving end of a connection, of which a listener gives one. Only version 4 may wait. */
  @Call(value = "netAccept", net = NetError.SYSTEM_ERROR)
  @Acquires(Resource.NET_COMM)
  OptionalLong accept(long listener);

  /** Begins to send one message, and gives the request. */
  @Call(value = "netIsend", net = NetError.SYSTEM_ERROR)
  OptionalLong send(long comm, Region data);

  /** Begins to receive one message into a buffer, which may be larger, and gives the request. */
  @Call(value = "netIrecv", net = NetError.SYSTEM_ERROR)
  OptionalLong receive(long comm, Region buffer);

  /** Begins to make received bytes visible to the GPU; gives no request if none is needed. */
  @Call(value = "netIflush", net = NetError.SYSTEM_ERROR)
  OptionalLong flush(long comm, Region buffer);

  /** Closes a sending end. */
  @Call("netCloseSend")
  @Releases(Resource.NET_COMM)
  void closeSend(long comm);

  /** Closes a receiving end. */
  @Call("netCloseRecv")
  @Releases(Resource.NET_COMM)
  void closeReceive(long comm);
}
