package dev.muster.core.rank;

import dev.muster.MusterException;
import dev.muster.RingOrder;
import dev.muster.core.context.Context;
import dev.muster.core.control.ControlLoop;
import dev.muster.core.support.Failures;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.List;

/**
 * What the nodes of a communicator must know of each other, since their kernels talk to each other.
 *
 * @param network its label, or nothing within one node
 * @param blocks the most that a kernel may take
 * @param reductions the set of those that CollNet offers
 */
record NodeSummary(
    long bufferSize,
    RingOrder ringOrder,
    String network,
    int blocks,
    boolean hasCpuRank,
    boolean mesh,
    boolean gpuDirect,
    long reductions) {
  private static final String STEP = "comparing settings";

  /**
   * What holds for all ranks. Only those that differ from rank 0 say so, which keeps this small.
   */
  NodeSummary agree(Context context, ControlLoop loop) {
    byte[] none = new byte[0];
    NodeSummary first =
        read(
            loop.gather("comparing hosts", context.rank() == 0 ? toBytes() : none)
                .get()
                .getFirst());
    List<byte[]> others =
        loop.gather("comparing hosts again", equals(first) ? none : toBytes()).get();
    NodeSummary all = first;
    for (int rank = 0; rank < others.size(); rank++) {
      all = others.get(rank).length == 0 ? all : all.and(read(others.get(rank)), rank);
    }
    return all;
  }

  private NodeSummary and(NodeSummary other, int rank) {
    require(
        "buffer size",
        bufferSize,
        rank,
        other.bufferSize,
        "Set NCCL_BUFFSIZE, or its option, alike on every rank.");
    require(
        "ring order",
        ringOrder,
        rank,
        other.ringOrder,
        "Set MUSTER_RING, or its option, alike on every rank.");
    require(
        "choice",
        network,
        rank,
        other.network,
        "Run `muster doctor` on both hosts to see why, or set NCCL_NET=Socket on all.");
    return new NodeSummary(
        bufferSize,
        ringOrder,
        network,
        Math.min(blocks, other.blocks),
        hasCpuRank || other.hasCpuRank,
        mesh && other.mesh,
        gpuDirect || other.gpuDirect,
        reductions & other.reductions);
  }

  private static void require(String field, Object first, int rank, Object value, String remedy) {
    if (!first.equals(value)) {
      throw new MusterException(Failures.differ(STEP, field, 0, first, rank, value, remedy), null);
    }
  }

  private byte[] toBytes() {
    return new WireWriter()
        .putLong(bufferSize)
        .putEnum(ringOrder)
        .putText(network)
        .putInt(blocks)
        .putFlag(hasCpuRank)
        .putFlag(mesh)
        .putFlag(gpuDirect)
        .putLong(reductions)
        .toBytes();
  }

  private static NodeSummary read(byte[] bytes) {
    WireReader in = new WireReader(bytes);
    return new NodeSummary(
        in.getLong(),
        in.getEnum(RingOrder.values()),
        in.getText(),
        in.getInt(),
        in.getFlag(),
        in.getFlag(),
        in.getFlag(),
        in.getLong());
  }
}
