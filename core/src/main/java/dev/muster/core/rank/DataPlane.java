package dev.muster.core.rank;

import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Ring;
import dev.muster.core.context.Context;
import dev.muster.core.control.ControlLoop;
import dev.muster.core.executor.Compiler;
import dev.muster.core.executor.Executor;
import dev.muster.core.executor.GpuExecutor;
import dev.muster.core.link.Links;
import dev.muster.core.link.RankResources;
import dev.muster.core.network.NetTransport;
import dev.muster.core.plan.Fifos;
import dev.muster.core.plan.GpuFacts;
import dev.muster.core.plan.Plan;
import dev.muster.core.plan.RankTable;
import dev.muster.core.schedule.Topology;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.core.wire.Secret;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * How a rank's data gets to every other: by its links within the node, and by the network beyond.
 *
 * @param ring all ranks, one node's ring after another. It is worked out only if somebody asks
 */
record DataPlane(
    Links links,
    Optional<NetTransport> network,
    PeerReach reach,
    Compiler compiler,
    Supplier<Ring> ring) {
  // Up to these sizes, sent by one rank in all, a second step costs more than it saves.
  private static final long GPU_ONE_SHOT_BYTES = 256 << 10;
  private static final long CPU_ONE_SHOT_BYTES = 32 << 10;

  /**
   * Across hosts this opens the network, and waits until all ranks have, with the same settings.
   */
  static DataPlane open(Session session, RankResources resources, Links links, Executor executor) {
    Context context = resources.context();
    Plan plan = resources.plan();
    Optional<NetTransport> network =
        context.table().nodes() == 1
            ? Optional.empty()
            : Optional.of(
                new NetTransport(
                    resources,
                    session.activity(),
                    session.loop(),
                    new Secret(session.request().orElseThrow().id()),
                    session.directory().orElseThrow().endpoint(context.rank()).ip()));
    NodeSummary own =
        new NodeSummary(
            context.settings().bufferSize(),
            context.settings().ringOrder(),
            network.map(NetTransport::label).orElse(""),
            plan.blocks(),
            plan.hasCpuRank(),
            links.isMesh(),
            network.filter(NetTransport::usesGpuDirect).isPresent(),
            network.map(NetTransport::reductions).orElse(0L));
    NodeSummary all = network.isEmpty() ? own : own.agree(context, session.loop());
    Fifos fifos = Fifos.of(all.bufferSize(), context.table(), all.blocks(), all.hasCpuRank());
    network.ifPresent(open -> open.start(fifos, all.gpuDirect(), executor));
    Topology topology =
        new Topology(
            context.rank(),
            context.table(),
            plan.ring().ranks().stream().map(context.node()::rankOf).toList(),
            own.mesh(),
            all.mesh(),
            fifos.blocks(),
            fifos.slotBytes(),
            all.hasCpuRank() ? CPU_ONE_SHOT_BYTES : GPU_ONE_SHOT_BYTES,
            network.isEmpty() ? (_, _) -> false : network.get().connectCollNet(all.reductions()));
    PeerReach reach = new PeerReach(resources, links);
    Compiler compiler =
        new Compiler(
            resources,
            links,
            fifos,
            topology,
            reach,
            executor,
            network.map(Compiler.Network.class::cast));
    return new DataPlane(
        links,
        network,
        reach,
        compiler,
        network.isEmpty() ? plan::ring : gatherRing(session.loop(), resources, executor));
  }

  /** This rank's links so far. */
  List<Link> describe(Context context) {
    String reason = context.settings().forceNetwork() ? "the network is forced" : "";
    List<Link> all = new ArrayList<>(links.describe());
    network.ifPresent(
        open ->
            open.connected()
                .forEach(
                    peer ->
                        all.add(new Link(context.rank(), peer, LinkKind.NETWORK, false, reason))));
    return List.copyOf(all);
  }

  /**
   * Each rank tells its place in its node's ring, and a forced one also its context. Most say
   * nothing.
   */
  private static Supplier<Ring> gatherRing(
      ControlLoop loop, RankResources resources, Executor executor) {
    Context context = resources.context();
    int place = resources.plan().ring().ranks().indexOf(context.localRank());
    Optional<GpuFacts> forced =
        resources.self().gpu().filter(_ -> context.settings().forceNetwork());
    WireWriter out = new WireWriter().putInt(place);
    forced.ifPresent(gpu -> out.putLong(resources.self().process()).putText(gpu.uuid().toString()));
    byte[] own = place == context.localRank() && forced.isEmpty() ? new byte[0] : out.toBytes();
    Supplier<List<byte[]>> places = loop.gather("joining rings", own);
    if (forced.isPresent()
        && places.get().stream().filter(other -> Arrays.equals(other, own)).count() > 1) {
      ((GpuExecutor) executor).shareContextAcrossNodes();
    }
    return () -> ringOf(context.table(), places.get());
  }

  private static Ring ringOf(RankTable table, List<byte[]> places) {
    List<Integer> ring = new ArrayList<>();
    for (int node = 0; node < table.nodes(); node++) {
      table.members(node).stream()
          .sorted(
              Comparator.comparingInt(
                  rank ->
                      places.get(rank).length == 0
                          ? table.localRank(rank)
                          : new WireReader(places.get(rank)).getInt()))
          .forEach(ring::add);
    }
    return new Ring(ring);
  }
}
