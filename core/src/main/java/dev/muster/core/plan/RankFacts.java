package dev.muster.core.plan;

import dev.muster.RingOrder;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.Optional;

/**
 * What a rank tells the others of itself.
 *
 * @param rank its index in the node
 * @param name its rank in the communicator, by which people know it
 * @param process a random token, since pids repeat across namespaces
 */
public record RankFacts(
    int rank,
    int name,
    long process,
    long bufferSize,
    RingOrder ringOrder,
    boolean peerAccess,
    Optional<GpuFacts> gpu) {
  public boolean sharesProcess(RankFacts other) {
    return process == other.process;
  }

  public boolean sharesGpu(RankFacts other) {
    return gpu.isPresent()
        && other.gpu.isPresent()
        && gpu.get().uuid().equals(other.gpu.get().uuid());
  }

  public boolean sharesContext(RankFacts other) {
    return sharesProcess(other) && sharesGpu(other);
  }

  public byte[] toBytes() {
    WireWriter out =
        new WireWriter().putInt(rank).putInt(name).putLong(process).putLong(bufferSize);
    out.putEnum(ringOrder).putFlag(peerAccess).putFlag(gpu.isPresent());
    gpu.ifPresent(facts -> facts.write(out));
    return out.toBytes();
  }

  public static RankFacts fromBytes(byte[] bytes) {
    WireReader in = new WireReader(bytes);
    return new RankFacts(
        in.getInt(),
        in.getInt(),
        in.getLong(),
        in.getLong(),
        in.getEnum(RingOrder.values()),
        in.getFlag(),
        in.getFlag() ? Optional.of(GpuFacts.read(in)) : Optional.empty());
  }
}
