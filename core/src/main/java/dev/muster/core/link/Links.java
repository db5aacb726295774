package dev.muster.core.link;

import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.core.plan.Plan;
import dev.muster.core.plan.Tier;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** How every pair is linked, which all ranks know alike, and where this rank's own ends are. */
public final class Links {
  private final Holdings holdings;
  private final Plan plan;
  private final @Nullable Tier[][] tiers;
  private final String[] reasons;
  private final long[] local;
  private final long[] remote;

  /** Whose memory the links use: these holdings, or a parent's. */
  private final Holdings maker;

  Links(Holdings holdings) {
    this(holdings, holdings);
  }

  private Links(Holdings holdings, Holdings maker) {
    this.holdings = holdings;
    this.maker = maker;
    this.plan = holdings.plan();
    this.tiers = new Tier[plan.size()][plan.size()];
    this.reasons = new String[plan.size()];
    this.local = new long[plan.size()];
    this.remote = new long[plan.size()];
    Arrays.fill(reasons, "");
  }

  public LinkBuffer layout() {
    return new LinkBuffer(plan.size(), plan.rank(0).bufferSize());
  }

  /** This rank's buffer, into which the peer writes. */
  public long local(int peer) {
    return local[peer];
  }

  /** The peer's buffer. */
  public long remote(int peer) {
    return remote[peer];
  }

  public boolean isOnDevice(int peer) {
    return tiers[holdings.job().rank()][peer] == Tier.DEVICE;
  }

  /** Whether every rank can reach memory that any other makes for its own processor. */
  public boolean reachEverywhere() {
    return plan.distinctGpus() == 0
        || Arrays.stream(tiers)
            .allMatch(row -> Arrays.stream(row).allMatch(tier -> tier == Tier.DEVICE));
  }

  public boolean isRingDirect() {
    List<Integer> ring = plan.ring().ranks();
    return !plan.crossesProcesses()
        && (ring.size() == 1
            || IntStream.range(0, ring.size())
                .allMatch(
                    at -> tiers[ring.get(at)][ring.get((at + 1) % ring.size())] == Tier.DEVICE));
  }

  /** This rank's links, in the order they were made. */
  public List<Link> describe() {
    int rank = holdings.job().rank();
    return plan.linkOrder(rank).stream()
        .map(
            peer -> {
              boolean inProcess = plan.rank(rank).sharesProcess(plan.rank(peer));
              LinkKind kind =
                  isOnDevice(peer)
                      ? (inProcess ? LinkKind.DIRECT_DEVICE : LinkKind.IPC_DEVICE)
                      : (inProcess ? LinkKind.ZERO_COPY_HOST : LinkKind.SHARED_HOST);
              return new Link(
                  plan.rank(rank).name(),
                  plan.rank(peer).name(),
                  kind,
                  maker.usesCuMem(Objects.requireNonNull(tiers[rank][peer])),
                  reasons[peer]);
            })
        .toList();
  }

  /** Whether these are in an annex of a parent's, and so have none to lend. */
  public boolean isInherited() {
    return !maker.job().equals(holdings.job());
  }

  /** The links among some of these ranks, with every end moved by {@code offset}. */
  Links subset(Holdings child, IntUnaryOperator indexHere, long offset) {
    Links subset = new Links(child, maker);
    for (int from = 0; from < child.plan().size(); from++) {
      int here = indexHere.applyAsInt(from);
      subset.setEnds(from, local[here] + offset, remote[here] + offset);
      subset.reasons[from] = reasons[here];
      for (int to = 0; to < child.plan().size(); to++) {
        subset.tiers[from][to] = tiers[here][indexHere.applyAsInt(to)];
      }
    }
    return subset;
  }

  boolean isLinked(int a, int b) {
    return tiers[a][b] != null;
  }

  void link(int from, int to, Tier tier) {
    tiers[from][to] = tier;
  }

  void setEnds(int peer, long localAddress, long remoteAddress) {
    local[peer] = localAddress;
    remote[peer] = remoteAddress;
  }

  void notePassedOver(int peer, String reason) {
    reasons[peer] += reasons[peer].isEmpty() || reason.isEmpty() ? reason : "; " + reason;
  }
}
