package dev.muster.core.link;

import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.core.plan.Fifos;
import dev.muster.core.plan.Plan;
import dev.muster.core.plan.Tier;
import dev.muster.core.schedule.Topology;
import dev.muster.core.settings.P2pLevel;
import dev.muster.platform.Port;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** How every pair in a node is linked, which all know alike, and where this rank's own ends are. */
public final class Links {
  private final RankResources resources;
  private final Plan plan;
  private final int self;
  private final LinkBuffer layout;
  private final @Nullable Tier[][] tiers;
  private final String[] reasons;
  private final long[] local;
  private final long[] remote;

  Links(RankResources resources) {
    this.resources = resources;
    this.plan = resources.plan();
    this.self = resources.context().localRank();
    this.layout = LinkBuffer.of(plan);
    this.tiers = new Tier[plan.size()][plan.size()];
    this.reasons = new String[plan.size()];
    this.local = new long[plan.size()];
    this.remote = new long[plan.size()];
    Arrays.fill(reasons, "");
  }

  /**
   * This rank's end of its link to a local rank.
   *
   * @param doorbells that rank's, or 0
   */
  public Port port(int peer, Fifos fifos, long doorbells) {
    return new Port(
        plan.rank(peer).rank(),
        local[peer] + layout.control(self, peer),
        remote[peer] + layout.control(/* owner= */ peer, /* peer= */ self),
        local[peer] + layout.data(self, peer),
        remote[peer] + layout.data(/* owner= */ peer, /* peer= */ self),
        fifos.slots(),
        fifos.slotBytes(),
        doorbells,
        1 + peer);
  }

  public boolean isOnDevice(int peer) {
    return tiers[self][peer] == Tier.DEVICE;
  }

  /** The other local ranks that can reach memory which this one makes for its own processor. */
  public List<Integer> directPeers() {
    return plan.linkOrder(self).stream()
        .filter(peer -> peer != self && (plan.distinctGpus() == 0 || isOnDevice(peer)))
        .toList();
  }

  /** Whether every pair has a fast link of its own, so that all can talk to all at once. */
  public boolean isMesh() {
    boolean mesh = plan.size() <= Topology.MAX_MESH;
    for (int a = 0; mesh && plan.distinctGpus() > 0 && a < plan.size(); a++) {
      for (int b = 0; b < a; b++) {
        mesh &= tiers[a][b] == Tier.DEVICE && plan.distance(a, b).compareTo(P2pLevel.NVL) <= 0;
      }
    }
    return mesh;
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
    return plan.linkOrder(self).stream().map(this::describe).toList();
  }

  private Link describe(int peer) {
    boolean inProcess = plan.rank(self).sharesProcess(plan.rank(peer));
    LinkKind kind =
        isOnDevice(peer)
            ? (inProcess ? LinkKind.DIRECT_DEVICE : LinkKind.IPC_DEVICE)
            : (inProcess ? LinkKind.ZERO_COPY_HOST : LinkKind.SHARED_HOST);
    return new Link(
        plan.rank(self).rank(),
        plan.rank(peer).rank(),
        kind,
        resources.usesCuMem(Objects.requireNonNull(tiers[self][peer])),
        reasons[peer]);
  }

  LinkBuffer layout() {
    return layout;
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
