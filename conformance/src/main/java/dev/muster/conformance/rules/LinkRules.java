package dev.muster.conformance.rules;

import dev.muster.Communicator;
import dev.muster.DebugLevel;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Options;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.JobResult;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.ProcessSettings;
import dev.muster.conformance.lab.Question;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.conformance.lab.Route;
import dev.muster.core.DriverReport;
import dev.muster.harness.Run;
import dev.muster.platform.Resource;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.PeerAccess;
import java.util.List;

/** Section 6: how pairs of ranks are linked. */
final class LinkRules {
  private LinkRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of("6.1", Jobs.ANY, (lab, job) -> expectKinds(job, lab.ask(job, Measured::afterJob))),
        Rule.of(
            "6.2",
            Jobs.ACROSS_GPUS,
            List.of(Route.BEST, Route.NO_CUMEM),
            LinkRules::peersLinkDirectly),
        Rule.of("6.3", Jobs.ANY, LinkRules::agreesOnRingDirect),
        Rule.of(
            "6.4", Jobs.SEVERAL_ON_GPUS, List.of("import", "export"), LinkRules::fallsBackTogether),
        Rule.of("6.5", Jobs.SEVERAL_ON_GPUS, Jobs.choice(), LinkRules::usesCuMemOnlyWhereBothDo),
        Rule.of("6.6", Jobs.SEVERAL_ON_GPUS, LinkRules::pinsHostBuffersOnlyForHostLinks),
        Rule.of("6.7", Jobs.ACROSS_GPUS, LinkRules::hiddenGpusStillLink),
        Rule.of("6.8", Jobs.ACROSS_GPUS, LinkRules::warnsOfIdleGpus),
        Rule.of(
                "6.9",
                Jobs.SEVERAL,
                List.of(PeerAccess.WRITES_DROPPED, PeerAccess.ENABLE_FAILS),
                LinkRules::triesEveryLink)
            .needing(Need.MADE_TO_ORDER),
        Rule.of("6.10", new Jobs(4, 0), LinkRules::neighboursGetThePeerSlots)
            .needing(Need.MADE_TO_ORDER),
        Rule.of("6.11", Jobs.SEVERAL, LinkRules::tellsMigInstancesApart)
            .needing(Need.MADE_TO_ORDER),
        Rule.of("6.12", Jobs.SEVERAL, List.of("LOC", "PXB", "SYS"), LinkRules::keepsToTheP2pLevel)
            .needing(Need.MADE_TO_ORDER));
  }

  /**
   * Each link is of the kind that the driver's answers call for, unless its test pattern failed.
   */
  static void expectKinds(Job job, JobResult<Measured> played) {
    List<Measured> gpus = played.answers();
    for (Link link : links(played.run())) {
      Measured from = gpus.get(link.from());
      boolean allowed = link.from() == link.to() || job.route().allowsPeers();
      boolean onDevice =
          allowed && from.reaches(gpus.get(link.to())) && !link.reason().contains("test pattern");
      expectKind(job, link, onDevice);
      boolean onCpus = from.isCpu() && gpus.get(link.to()).isCpu();
      Expect.equal("that " + link + " has no reason", link.reason().isEmpty(), onDevice || onCpus);
    }
  }

  private static void expectKind(Job job, Link link, boolean onDevice) {
    boolean inProcess = job.layout().ranksBeside(link.from()).contains(link.to());
    LinkKind device = inProcess ? LinkKind.DIRECT_DEVICE : LinkKind.IPC_DEVICE;
    LinkKind host = inProcess ? LinkKind.ZERO_COPY_HOST : LinkKind.SHARED_HOST;
    Expect.equal("the kind of " + link, link.kind(), onDevice ? device : host);
  }

  /** Every link of a run, once both of its ends are seen to agree. */
  static List<Link> links(Run run) {
    List<Link> all =
        run.outcomes().stream()
            .flatMap(rank -> rank.joined().orElseThrow().links().stream())
            .toList();
    Expect.equal("the number of links", all.size(), run.layout().ranks() * run.layout().ranks());
    for (Link link : all) {
      Link back = new Link(link.to(), link.from(), link.kind(), link.cuMem(), link.reason());
      Expect.that(all.contains(back), "the other end to agree on " + link);
    }
    return all;
  }

  private static boolean isOnDevice(Link link) {
    return link.kind() == LinkKind.DIRECT_DEVICE || link.kind() == LinkKind.IPC_DEVICE;
  }

  private static boolean joinsNeighbours(Run run, Link link) {
    List<Integer> positions = run.outcome(0).joined().orElseThrow().ring().positions();
    int apart =
        Math.floorMod(positions.get(link.from()) - positions.get(link.to()), positions.size());
    return link.from() != link.to() && (apart == 1 || apart == positions.size() - 1);
  }

  private static void peersLinkDirectly(Lab lab, Job job, Route route) {
    for (Job each :
        List.of(job.by(route).asThreads(), OrderRules.eachOnItsDeviceZero(job.by(route), true))) {
      expectKinds(each, lab.ask(each, Measured::afterJob));
    }
  }

  private static void agreesOnRingDirect(Lab lab, Job job) {
    for (Job each : List.of(job, job.asThreads())) {
      Run run = lab.pass(each, rank -> rank.join().close());
      boolean direct =
          each.layout().processCount() == 1
              && links(run).stream()
                  .filter(link -> joinsNeighbours(run, link))
                  .allMatch(LinkRules::isOnDevice);
      run.outcomes()
          .forEach(
              rank ->
                  Expect.equal("ring-direct", rank.joined().orElseThrow().ringDirect(), direct));
    }
  }

  private static void fallsBackTogether(Lab lab, Job job, String side) {
    List<String> faults =
        side.equals("import")
            ? List.of(
                "cuIpcOpenMemHandle:1+=MAP_FAILED",
                "cuMemImportFromShareableHandle:1+=NOT_PERMITTED")
            : List.of(
                "cuIpcGetMemHandle:1+=MAP_FAILED", "cuMemExportToShareableHandle:1+=NOT_PERMITTED");
    Job oneGpu = job.asProcesses().onDevices(_ -> job.devices().getFirst());
    Job faulted = oneGpu.by(job.route().allowsPeers() ? job.route() : Route.BEST);
    for (Link link :
        links(
            lab.pass(
                faulted.faulting(1, faults.get(0)).faulting(1, faults.get(1)),
                Scripts::standard))) {
      boolean struck = link.from() != link.to() && (link.from() == 1 || link.to() == 1);
      expectKind(faulted, link, !struck);
      Expect.equal(
          "that " + link + " names the call",
          link.reason().contains("failed with CUDA_ERROR"),
          struck);
      Expect.that(!struck || !link.cuMem(), "ordinary memory as the last resort: " + link);
    }
  }

  private static void usesCuMemOnlyWhereBothDo(Lab lab, Job job, int choice) {
    int odd = choice % (job.ranks() + 1);
    JobResult<List<Boolean>> played =
        lab.ask(
            job.asProcesses(),
            rank -> {
              Options options =
                  rank.index() == odd
                      ? rank.options().cuMem(false).cuMemHost(false)
                      : rank.options();
              Scripts.joinAndReduce(rank, options);
              DriverReport report =
                  DriverReport.of(
                      rank.backend().platform(), options, options.device().orElseThrow());
              return List.of(report.cuMem(), report.cuMemHost());
            });
    List<List<Boolean>> choices = played.answers();
    for (Link link : links(played.run())) {
      boolean cuMem =
          isOnDevice(link)
              ? choices.stream().allMatch(List::getFirst)
              : choices.get(link.from()).getLast() && choices.get(link.to()).getLast();
      Expect.that(
          link.cuMem() == cuMem || link.reason().contains("no cuMem host memory"),
          link + " to follow the ranks' switches, " + choices);
    }
  }

  private static void pinsHostBuffersOnlyForHostLinks(Lab lab, Job job) {
    lab.pass(
        job.asProcesses().by(job.route() == Route.HOST ? Route.PLAIN_HOST : job.route()),
        rank -> {
          try (Communicator comm = rank.join(rank.options().cuMemHost(false))) {
            long hostLinks = comm.links().stream().filter(link -> !isOnDevice(link)).count();
            long buffers = hostLinks == 0 ? 0 : hostLinks + 1;
            Expect.equal(
                "the pinned ranges beside the control words",
                Scripts.count(rank, Resource.HOST_REGISTRATION) - 1,
                buffers);
            comm.barrier();
            Expect.equal("the number of streams", Scripts.count(rank, Resource.STREAM), 0L);
          }
        });
  }

  private static void hiddenGpusStillLink(Lab lab, Job job) {
    Job hidden = OrderRules.eachOnItsDeviceZero(job.by(Route.BEST), false);
    List<Link> seen = links(lab.pass(job.by(Route.BEST).asProcesses(), Scripts::standard));
    for (Link link : links(lab.pass(hidden, Scripts::standard))) {
      boolean onDevice =
          seen.stream()
              .anyMatch(
                  other ->
                      other.from() == link.from()
                          && other.to() == link.to()
                          && other.kind() != LinkKind.SHARED_HOST);
      expectKind(hidden, link, onDevice);
      Expect.equal("that " + link + " has no reason", link.reason().isEmpty(), onDevice);
    }
  }

  private static void warnsOfIdleGpus(Lab lab, Job job) {
    Question<String> log =
        rank -> {
          rank.join(rank.options().debug(DebugLevel.WARN)).close();
          return ProcessSettings.of(rank).takeLog();
        };
    Job pair = job.withRanks(job.specs().subList(0, 2)).asProcesses();
    List<String> crowded = lab.ask(pair.onDevices(_ -> job.devices().getFirst()), log).answers();
    Expect.says(String.join("\n", crowded), "ranks 0 and 1 share a GPU");
    Expect.that(
        !lab.ask(pair, log).answers().toString().contains("share a GPU"),
        "no warning with a GPU each");
    Expect.that(
        !lab.ask(OrderRules.eachOnItsDeviceZero(pair, true), log)
            .answers()
            .toString()
            .contains("share a GPU"),
        "no warning for two GPUs with one ordinal");
  }

  private static void triesEveryLink(Lab lab, Job job, PeerAccess access) {
    Machine machine = Machine.preset("pcie-8");
    Job broken =
        job.on(
                machine.withWiring(
                    wiring -> wiring.withPeerAccess(wiring.peerAccess().with(1, 0, access))))
            .by(job.route().allowsPeers() ? job.route() : Route.BEST);
    for (Link link : links(lab.pass(broken, Scripts::standard))) {
      boolean struck = link.from() + link.to() == 1;
      expectKind(broken, link, !struck);
      if (struck) {
        Expect.says(
            link.reason(), access == PeerAccess.WRITES_DROPPED ? "ACS or the IOMMU" : "CUDA_ERROR");
      }
    }
  }

  /** Ranks 0 and 1 share a GPU, rank 2 is on their PCIe switch, and rank 3 on the other socket. */
  private static void keepsToTheP2pLevel(Lab lab, Job job, String level) {
    List<Integer> devices = List.of(0, 0, 1, 7);
    int reached = List.of("LOC", "PXB", "SYS").indexOf(level) + 1;
    List<RankSpec> specs =
        Scripts.ranksBelow(devices.size()).stream()
            .map(rank -> Jobs.pick(job.specs(), rank))
            .toList();
    Run run =
        lab.pass(
            job.withRanks(specs)
                .on(Machine.preset("pcie-8"))
                .onDevices(devices::get)
                .by(Route.BEST),
            rank -> {
              ProcessSettings.of(rank).set("NCCL_P2P_LEVEL", level);
              Scripts.joinAndReduce(rank, rank.options());
            });
    for (Link link : links(run)) {
      boolean tooFar = link.from() != link.to() && Math.max(link.from(), link.to()) > reached;
      Expect.equal(
          "that " + link + " is through the host",
          link.kind() == LinkKind.ZERO_COPY_HOST || link.kind() == LinkKind.SHARED_HOST,
          tooFar);
      if (tooFar) {
        Expect.says(link.reason(), "NCCL_P2P_LEVEL is " + level);
      }
    }
  }

  private static void neighboursGetThePeerSlots(Lab lab, Job job) {
    Machine scarce =
        Machine.preset("pcie-8").withEveryGpu(gpu -> gpu.withPeersInUse(Gpu.USUAL_PEER_BUDGET - 2));
    Job placed = job.on(scarce).by(Route.NO_CUMEM);
    Run run = lab.pass(placed, Scripts::standard);
    for (Link link : links(run)) {
      expectKind(placed, link, link.from() == link.to() || joinsNeighbours(run, link));
    }
  }

  private static void tellsMigInstancesApart(Lab lab, Job job) {
    Job sliced = job.on(Machine.preset("single-h100").withMigSlices(0, 3)).by(Route.BEST);
    for (Link link : links(lab.pass(sliced, Scripts::standard))) {
      boolean sameInstance = (link.from() - link.to()) % 3 == 0;
      expectKind(sliced, link, sameInstance);
      Expect.equal("that " + link + " names MIG", link.reason().contains("MIG"), !sameInstance);
    }
  }
}
