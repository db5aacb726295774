package dev.muster.core.plan;

import dev.muster.RingOrder;
import dev.muster.core.settings.P2pLevel;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.Optional;

/**
 * What a rank tells the others of its node about itself.
 *
 * @param process a random token, since pids repeat across namespaces
 */
public record RankFacts(
    int localRank,
    int rank,
    long process,
    long bufferSize,
    RingOrder ringOrder,
    int maxBlocks,
    boolean peerAccess,
    P2pLevel p2pLevel,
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
        new WireWriter().putInt(localRank).putInt(rank).putLong(process).putLong(bufferSize);
    out.putEnum(ringOrder)
        .putInt(maxBlocks)
        .putFlag(peerAccess)
        .putEnum(p2pLevel)
        .putFlag(gpu.isPresent());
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
        in.getInt(),
        in.getFlag(),
        in.getEnum(P2pLevel.values()),
        in.getFlag() ? Optional.of(GpuFacts.read(in)) : Optional.empty());
  }
}
