package dev.muster.platform;

import dev.muster.Internal;
import java.util.OptionalLong;

/**
 * A plugin's {@code ncclCollNet_t}: reductions in the network. Types and operations are NCCL's
 * numbers.
 */
@Internal
public interface CollNetPlugin extends Plugin {
  /**
   * Joins a group, and may wait for all of it.
   *
   * @param handles the address of a copy of each member's handle
   */
  @Call(value = "collNetConnect", net = NetError.SYSTEM_ERROR)
  @Acquires(Resource.NET_COMM)
  long connect(long[] handles, int rank, long listener);

  /** Whether it can reduce this type by this operation. */
  @Call(value = "collNetReduceSupport", net = NetError.SYSTEM_ERROR)
  boolean supports(int type, int op);

  /** Begins an all-reduce and gives the request; if it gives none, call it again later. */
  @Call(value = "collNetIallreduce", net = NetError.SYSTEM_ERROR)
  OptionalLong allReduce(long comm, Region send, Region receive, int count, int type, int op);

  /** Begins to make a result visible to the GPU; gives no request if none is needed. */
  @Call(value = "collNetIflush", net = NetError.SYSTEM_ERROR)
  OptionalLong flush(long comm, Region buffer);

  /** Leaves a group. */
  @Call("collNetCloseColl")
  @Releases(Resource.NET_COMM)
  void close(long comm);
}
