package dev.muster.conformance.network;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.conformance.lab.Overlay;
import dev.muster.core.Backends;
import dev.muster.core.NetworkReport;
import dev.muster.harness.Layout;
import dev.muster.harness.RankCode;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.NativeCalls;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;
import dev.muster.platform.Resource;
import dev.muster.platform.Sockets;
import dev.muster.platform.Verbs;
import dev.muster.sim.SimulatedNetwork;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The built-in network for InfiniBand and RoCE, on simulated verbs. */
class IbTest {
  private static final UniqueId ID = UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]);
  private static final Machine DGX = Machine.preset("dgx-h100");
  private static final Scenario TWO_HOSTS =
      Scenario.of(new StandardJob(256)).machine(DGX).layout(Layout.processes(2).onHosts(2));

  @ParameterizedTest
  @CsvSource({"InfiniBand,4", "Ethernet,1500004"})
  void anAllReduceIsRight(String linkLayer, int bytes) {
    Machine machine = DGX;
    for (int card = 0; card < 8; card++) {
      machine = withPort(machine, card, "link_layer", linkLayer);
    }
    Scenario job =
        Scenario.of(
            rank -> {
              try (Communicator comm = rank.join();
                  Buffer buffer = comm.allocate(bytes)) {
                assertThat(comm.network()).contains("IB");
                for (int round = 0; round < 2; round++) {
                  StandardJob.allReduce(comm, buffer, round);
                }
              }
            });
    assertThatRun(job.machine(machine).layout(Layout.processes(6).onHosts(3)).run())
        .succeeded()
        .keptEveryPromise();
  }

  @Test
  void theBusiestCardCarriesLittleMoreThanItsShare() {
    int cards = 8;
    int bytes = 1 << 20;
    List<SimulatedNetwork> network = new ArrayList<>();
    RankCode code =
        rank -> {
          try (Communicator comm = rank.join();
              Buffer buffer = comm.allocate(bytes)) {
            int host = rank.index() / 8;
            comm.barrier();
            long[] before = sentByCards(network.getLast(), host, cards);
            comm.barrier();
            StandardJob.allReduce(comm, buffer, 0);
            comm.barrier();
            long[] after = sentByCards(network.getLast(), host, cards);
            LongSummaryStatistics sent =
                IntStream.range(0, cards).mapToLong(i -> after[i] - before[i]).summaryStatistics();
            assertThat(sent.getSum()).isGreaterThanOrEqualTo(bytes);
            assertThat(sent.getMax() / sent.getAverage()).isLessThanOrEqualTo(1.15);
          }
        };
    Scenario job =
        Scenario.of(code)
            .machine(DGX)
            .layout(Layout.processes(16).onHosts(2))
            .modelLinks(simulation -> network.add(simulation.network()));
    assertThatRun(job.run()).succeeded().keptEveryPromise();
  }

  /** The simulator hides what a card has written to a GPU until it is flushed. */
  @ParameterizedTest
  @CsvSource({"PXB,PXB,2", "PXB,LOC,1", "LOC,LOC,0"})
  void ranksWithAndWithoutGpuDirectSumRightly(String first, String second, int direct) {
    Simulation simulation = Simulation.on(DGX.withHosts(2)).build();
    int[] flushes = new int[2];
    for (int index = 0; index < 2; index++) {
      int rank = index;
      Map<String, String> variables =
          Map.of("NCCL_NET_GDR_LEVEL", rank == 0 ? first : second, "NCCL_DEBUG", "INFO");
      SimulatedProcess process = simulation.newProcess(rank, "rank " + rank, variables, rank);
      Overlay.Replacement counted =
          (original, given) -> {
            flushes[rank]++;
            return original.call(given);
          };
      process.start(
          "main",
          () -> {
            Platform bare = process.platform();
            Platform platform =
                Overlay.ofPart(bare, Verbs.class, bare.verbs(), Map.of("postRead", counted));
            Options options = Options.defaults().device(0).root("node0:29400");
            try (Backend backend = Backends.onGpus(platform);
                Communicator comm = backend.join(ID, rank, 2, options)) {
              flushes[rank] = 0;
              for (int bytes : new int[] {4, 1_200_004, 5000}) {
                try (Buffer buffer = comm.allocate(bytes)) {
                  StandardJob.allReduce(comm, buffer, bytes % 7);
                }
              }
            }
          });
    }
    assertThat(simulation.run().requireClean().log())
        .filteredOn(line -> line.message().endsWith("with GPUDirect by dma-buf"))
        .hasSize(direct);
    assertThat(IntStream.of(flushes).filter(count -> count > 0)).hasSize(direct);
  }

  @Test
  void aRankThatCanNeverDialIsTheOneNamed() {
    assertThatRun(TWO_HOSTS.cpuRanks().run("1:connect:2+=EAGAIN"))
        .keptEveryPromise()
        .blamed(1)
        .said("EAGAIN");
  }

  @Test
  void aThreadThatIsGivenUpKeepsTheGpusMemoryThatItsCardMayRead() {
    assertThatRun(TWO_HOSTS.replay("--seed 1 --fault 0:ibv_modify_qp:8=delay:8s"))
        .keptEveryPromise()
        .blamed(0);
  }

  @Test
  void aRankWhoseTrialFailsStagesItsDataInHostMemory() {
    Run run = TWO_HOSTS.run("1:cuMemGetHandleForAddressRange:1+=NOT_SUPPORTED");
    assertThatRun(run).succeeded().keptEveryPromise();
  }

  @Test
  void theReportSaysWhichPortOrWhyThereIsNone() {
    assertThat(report(DGX, Map.of("NCCL_IB_HCA", "=mlx5_3:1")))
        .contains("name=IB", "built in, on mlx5_3:1 (InfiniBand)");
    assertThat(report(DGX, Map.of("NCCL_IB_DISABLE", "true")))
        .contains("name=Socket", "IB is turned off by NCCL_IB_DISABLE=true");
    assertThat(report(Machine.preset("no-gpu"), Map.of()))
        .contains("name=Socket", "IB has no device");
    assertThat(report(withPort(DGX, 1, "state", "1: DOWN"), Map.of("NCCL_IB_HCA", "mlx5_1")))
        .contains("name=Socket", "mlx5_1:1 is not active", "that NCCL_IB_HCA=mlx5_1 allows");

    Machine mixed = withPort(DGX, 0, "link_layer", "Ethernet");
    assertThat(report(mixed, Map.of())).contains("mlx5_1:1 (InfiniBand)");
    assertThat(report(mixed, Map.of("NCCL_IB_HCA", "mlx5_0"))).contains("(RoCE v2, GID 3)");
    assertThat(report(mixed, Map.of("NCCL_IB_HCA", "mlx5_0", "NCCL_IB_GID_INDEX", "9")))
        .contains("name=Socket", "has no GID that", "[0, 1, 2, 3]");
  }

  @Test
  void aLowLimitOnLockedMemoryIsNamedWithItsRemedy() {
    Run run = TWO_HOSTS.machine(DGX.withLimits(Limits.DEFAULTS.withLockedBytes(4096))).run();
    assertThat(run.leaks()).isEmpty();
    assertThat(run.outcomes())
        .allSatisfy(outcome -> assertThat(outcome.message()).contains("may lock only 4096 bytes"))
        .anySatisfy(outcome -> assertThat(outcome.message()).contains("ulimit -l unlimited"));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aPortThatGoesDownFailsBothRanksWithTheCause(int seed) {
    Map<Integer, MusterException> failures =
        reduceWhile(
            seed,
            simulation ->
                simulation.after(
                    Duration.ofMillis(500 + seed),
                    () -> simulation.network().setPortActive(seed % 2, "mlx5_0", false)));
    assertThat(failures).containsOnlyKeys(0, 1);
    assertThat(failures.values())
        .allSatisfy(
            failure ->
                assertThat(failure.getMessage())
                    .containsAnyOf(
                        "mlx5_0:1 has gone down", "retries were exhausted between mlx5_0:1")
                    .contains("ibstat", "LID"));
  }

  @Test
  void aPortThatComesBackInTimeCostsNothing() {
    assertThat(
            reduceWhile(
                0,
                simulation -> {
                  for (int second : new int[] {1, 11}) {
                    simulation.after(
                        Duration.ofSeconds(second),
                        () -> simulation.network().setPortActive(1, "mlx5_0", second > 1));
                  }
                }))
        .isEmpty();
  }

  @Test
  void strangersAtAListenerAreDropped() {
    assertThat(
            reduceWhile(
                0,
                simulation -> {
                  SimulatedProcess stranger = simulation.newProcess(2, "stranger", Map.of(), 0);
                  stranger.start("main", () -> pester(simulation, stranger.platform()));
                }))
        .isEmpty();
  }

  @Test
  void theLedgerListsQueuePairsAndRegistrations() {
    Run run =
        Scenario.of(
                rank -> {
                  Verbs verbs = rank.platform().verbs();
                  long context = verbs.open("mlx5_0");
                  long domain = verbs.createDomain(context);
                  verbs.createQueuePair(domain, verbs.createCompletionQueue(context, 2), 1);
                  verbs.register(domain, rank.platform().memory().mapAnonymous(1), 1, false);
                })
            .machine(DGX)
            .ranks(1)
            .run();
    assertThat(run.leaks())
        .extracting(held -> held.resource())
        .contains(Resource.VERBS_OBJECT, Resource.QUEUE_PAIR, Resource.MEMORY_REGION);
  }

  /** Strikes the first and the last call of each kind, on one rank and the other in turn. */
  @Test
  void everyVerbMayFailOrBlockOrBeTheLast() {
    Scenario job = TWO_HOSTS.cpuRanks().environment("NCCL_IB_HCA", "=mlx5_0");
    Map<String, Integer> counts = new TreeMap<>();
    job.run(new Trial(0, List.of(), Detail.CALLS)).traceEvents().stream()
        .filter(traceEvent -> traceEvent.rank() == 0 && traceEvent.point().startsWith("ibv_"))
        .forEach(traceEvent -> counts.merge(traceEvent.point(), 1, Integer::sum));
    assertThat(counts).containsKeys("ibv_create_qp", "ibv_post_send", "ibv_dereg_mr");
    int turn = 0;
    for (String call : counts.keySet()) {
      List<String> effects = new ArrayList<>(List.of("kill", "interrupt", "delay:5s", "partition"));
      NativeCalls.errors(call).forEach(error -> effects.add(error.toString()));
      for (String effect : effects) {
        for (int nth : new int[] {1, counts.get(call)}) {
          String fault = turn++ / 2 % 2 + ":" + call + ":" + nth + "=" + effect;
          Run run = job.run(fault);
          assertThat(run.breaches()).as("%s%n%s", fault, run).isEmpty();
        }
      }
    }
  }

  private static long[] sentByCards(SimulatedNetwork network, int host, int cards) {
    return IntStream.range(0, cards).mapToLong(i -> network.bytesSent(host, "mlx5_" + i)).toArray();
  }

  /** Sends a wrong greeting, and silence, to every listener that the job opens. */
  private static void pester(Simulation simulation, Platform platform) throws InterruptedException {
    List<Endpoint.Inet> seen = new ArrayList<>();
    List<Integer> sockets = new ArrayList<>();
    while (platform.tasks().nanoTime() < 50_000_000) {
      for (Endpoint.Inet listener : simulation.network().listeners(0)) {
        for (int i = 0; i < 2 && !seen.contains(listener) && !listener.isIpv6(); i++) {
          sockets.add(platform.sockets().createTcp(false));
          platform.sockets().connect(sockets.getLast(), listener);
          platform.sockets().send(sockets.getLast(), ByteBuffer.allocate(100 * i), Sockets.NONE);
        }
        seen.add(listener);
      }
      platform.tasks().sleep(20_000);
    }
    assertThat(sockets).isNotEmpty();
    sockets.forEach(platform.descriptors()::close);
  }

  /** Two ranks on two hosts reduce for two seconds. */
  private static Map<Integer, MusterException> reduceWhile(
      long seed, Consumer<Simulation> trouble) {
    Simulation simulation = Simulation.on(DGX.withHosts(2)).seed(seed).build();
    Map<Integer, MusterException> failures = new TreeMap<>();
    for (int index = 0; index < 2; index++) {
      int rank = index;
      SimulatedProcess process =
          simulation.newProcess(rank, "rank " + rank, Map.of("NCCL_IB_HCA", "=mlx5_0"), rank);
      process.start(
          "main",
          () -> {
            try (Backend backend = process.openHostBackend();
                Communicator comm =
                    backend.join(ID, rank, 2, Options.defaults().root("node0:29400"));
                Buffer buffer = comm.allocate(64)) {
              for (int round = 0; round < 20; round++) {
                StandardJob.allReduce(comm, buffer, round);
                process.platform().tasks().sleep(100_000_000);
              }
            } catch (MusterException e) {
              failures.put(rank, e);
            }
          });
    }
    trouble.accept(simulation);
    simulation.run().requireClean();
    return failures;
  }

  private static String report(Machine machine, Map<String, String> variables) {
    Simulation simulation = Simulation.on(machine).build();
    SimulatedProcess process = simulation.newProcess(0, "process", variables);
    List<NetworkReport> reports = new ArrayList<>();
    process.start(
        "main", () -> reports.add(NetworkReport.of(process.platform(), Options.defaults())));
    simulation.run().requireClean();
    return reports.toString();
  }

  private static Machine withPort(Machine machine, int card, String file, String text) {
    return machine.withFile("/sys/class/infiniband/mlx5_" + card + "/ports/1/" + file, text);
  }
}
