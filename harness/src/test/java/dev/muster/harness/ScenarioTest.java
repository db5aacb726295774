package dev.muster.harness;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.harness.Breach.Kind;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.harness.process.ProcessReport;
import dev.muster.harness.sweep.Finding;
import dev.muster.harness.sweep.Sweep;
import dev.muster.harness.sweep.SweepReport;
import dev.muster.platform.Network;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.sim.SimulatedProcess;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.Machine;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.Lock;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScenarioTest {
  private static final String DOUBLER =
      """
      .version 7.0
      .target sm_70
      .address_size 64
      .visible .entry doubler(.param .u64 value) {
        .reg .u64 address;
        .reg .f32 x;
        ld.param.u64 address, [value];
        ld.f32 x, [address];
        add.f32 x, x, x;
        st.f32 [address], x;
        ret;
      }
      """;

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void theStandardJobRunsAsThreadsProcessesOrBoth(int perProcess) {
    Run run = Scenario.of(new StandardJob(1000)).layout(Layout.packed(4, perProcess)).run();

    assertThatRun(run).keptEveryPromise().succeeded().holdsNothing();
    assertThat(run.outcome(0).joined().orElseThrow().links())
        .filteredOn(link -> link.to() == 1)
        .map(Link::kind)
        .containsExactly(perProcess == 1 ? LinkKind.IPC_DEVICE : LinkKind.DIRECT_DEVICE);
  }

  @Test
  void oneSeedGivesOneRunWhateverIsRecorded() {
    Scenario scenario = Scenario.of(new StandardJob(64)).ranks(3);
    List<Fault> faults = Fault.parseAll("1:@reducing=kill");
    Set<String> hashes = new HashSet<>();
    for (long seed = 0; seed < 4; seed++) {
      for (Detail detail : Detail.values()) {
        hashes.add(scenario.run(new Trial(seed, faults, detail)).traceHash());
      }
    }

    assertThat(hashes).hasSize(4);
  }

  @Test
  void aKernelsStandInRunsInStreamOrderWithCollectives() {
    Run run =
        Scenario.of(ScenarioTest::reduceAndDouble)
            .kernel("doubler", k -> k.setFloat(k.argument(0), 2 * k.getFloat(k.argument(0))))
            .run();

    assertThatRun(run).keptEveryPromise().succeeded();
  }

  private static void reduceAndDouble(Rank rank) {
    Platform platform = rank.platform();
    platform.driver().init(0);
    platform.driver().setCurrentContext(platform.driver().retainPrimaryContext(rank.index()));
    long module = platform.kernels().load(DOUBLER);
    long doubler = platform.kernels().function(module, "doubler");
    try (Communicator comm = rank.join();
        Buffer value = comm.allocate(Float.BYTES)) {
      value.write(new float[] {1 + rank.index()});
      comm.allReduce(value, value, 1, DataType.FLOAT32, ReduceOp.SUM, comm.stream());
      platform.kernels().launch(doubler, 1, 1, comm.stream(), value.address());
      comm.await(comm.stream());
      assertThat(value.readFloats(1)).containsExactly(6f);
    }
    platform.kernels().unload(module);
    platform.driver().releasePrimaryContext(rank.index());
  }

  @Test
  void aTouchOfUnmappedMemoryIsAViolation() {
    Run run =
        Scenario.of(
                rank -> {
                  long address = rank.platform().memory().mapAnonymous(8);
                  rank.platform().memory().unmap(address, 8);
                  rank.platform().words().load(address);
                })
            .ranks(1)
            .run();

    assertThat(run.breaches().getFirst().kind()).isEqualTo(Kind.VIOLATION);
  }

  @Test
  void aLeakThatBypassesTheLedgerIsInTheSimulatorsAccount() {
    Simulation simulation = Simulation.on(Machine.preset("no-gpu")).build();
    SimulatedProcess process = simulation.newProcess();
    process.start("main", () -> process.platform().sockets().create());
    Map<String, ProcessReport> ledgers = Map.of(process.name(), ProcessReport.silent(List.of(0)));

    assertThat(SimulatorAudit.breaches(simulation.run(), ledgers))
        .singleElement()
        .asString()
        .contains("leak", "DESCRIPTOR");
  }

  @Test
  void aDeadlockShowsWhoWaitsForWhom() {
    Run run =
        Scenario.of(
                rank -> {
                  Lock first = rank.newLock();
                  Lock second = rank.newLock();
                  first.lock();
                  rank.startThread("rival", () -> List.of(second, first).forEach(Lock::lock));
                  rank.sleep(Duration.ofSeconds(1));
                  second.lock();
                })
            .ranks(1)
            .run();

    assertThat(run.breaches())
        .singleElement()
        .asString()
        .containsPattern("rank 0 .*waits for .*rival")
        .containsPattern("rival .*waits for .*rank 0");
  }

  @Test
  void blockingOutsideTheSimulatorIsReportedAndEndsTheSweep() {
    CountDownLatch never = new CountDownLatch(1);
    try {
      SweepReport report =
          Sweep.of(Scenario.of(_ -> never.await()).ranks(1).watchdog(Duration.ofMillis(300)))
              .threads(1)
              .run();

      assertThat(report.runs()).isEqualTo(1);
      assertThat(report.findings().getFirst().kind()).isEqualTo(Kind.BLOCKED_OUTSIDE);
      assertThat(report.toString()).contains("CountDownLatch.await");
    } finally {
      never.countDown();
    }
  }

  @Test
  void stateKeptBetweenRunsIsReportedAsNotDeterministic() {
    AtomicInteger runs = new AtomicInteger();
    SweepReport report =
        Sweep.of(
                Scenario.of(rank -> rank.sleep(Duration.ofMillis(runs.incrementAndGet()))).ranks(1))
            .run();

    assertThat(report.findings()).map(Finding::kind).containsExactly(Kind.NOT_DETERMINISTIC);
  }

  @Test
  void freeRunningRanksMayUseThreadsOfTheirOwn() {
    Scenario server =
        Scenario.of(
                rank -> {
                  try (ExecutorService own = Executors.newSingleThreadExecutor()) {
                    own.submit(() -> new StandardJob(64).run(rank)).get();
                  }
                })
            .layout(Layout.threads(2))
            .options(Options.defaults().timeout(Duration.ofMinutes(1)))
            .freeRunning();

    assertThatRun(server.run()).keptEveryPromise().succeeded().holdsNothing();
    assertThatRun(server.run("1:cuStreamCreate:1+=OUT_OF_MEMORY"))
        .keptEveryPromise()
        .failedWith(Result.REMOTE_ERROR, 0)
        .blamed(1);
  }

  @Test
  void aCheckOnEachRunCanFailIt() {
    Scenario scenario = Scenario.of(_ -> {}).check(run -> assertThatRun(run).succeeded());

    assertThat(scenario.run().breaches()).isEmpty();
    assertThat(scenario.run("1=absent").breaches())
        .singleElement()
        .asString()
        .contains("every rank to succeed");
  }

  @Test
  void aReplayLineReadsAsPasted() {
    Scenario scenario = Scenario.of(_ -> {}).ranks(4);

    Run run = scenario.replay("'--ranks=3 \\\n --seed -7 --fault \"2=absent\"'");

    assertThat(run.outcomes()).map(Outcome::label).containsExactly("SUCCESS", "SUCCESS", "ABSENT");
    assertThat(run.trial().seed()).isEqualTo(-7);
    assertThatThrownBy(() -> scenario.replay("--seed x")).hasMessageContaining("whole number");
    assertThatThrownBy(() -> scenario.replay("--ranks 5")).hasMessageContaining("4 ranks");
  }

  @Test
  void theManualsSampleHolds() {
    Scenario scenario = Scenario.of(rank -> rank.join().close()).ranks(4);

    assertThatRun(scenario.run("2:cuMemCreate:1+=OUT_OF_MEMORY"))
        .keptEveryPromise()
        .failedWith(Result.REMOTE_ERROR, 0, 1, 3)
        .blamed(2)
        .holdsNothing();
  }

  @Test
  void variablesCountUnlessOptionsSayOtherwise() {
    Scenario scenario = Scenario.of(rank -> rank.join().close());
    Scenario patient = scenario.environment("MUSTER_TIMEOUT", "60s");
    Run run = patient.run("1=absent");

    assertThatRun(run).keptEveryPromise().failedWith(Result.TIMEOUT, 0);
    assertThat(Duration.ofNanos(run.outcome(0).endedNanos()).toSeconds()).isBetween(60L, 62L);
    assertThat(patient.options(Options.defaults().timeout(Duration.ofSeconds(7))).timeout())
        .hasSeconds(7);
    assertThatRun(scenario.environment("MUSTER_TIMEOUT", "soon").run())
        .failedWith(Result.INVALID_ARGUMENT, 0, 1);
    Run restarted =
        Scenario.of(new StandardJob(64).rejoining(1))
            .environment("MUSTER_GENERATION", "5")
            .restartAfter(Duration.ZERO)
            .run("1:@joined=kill");
    assertThat(restarted.outcomes())
        .map(outcome -> outcome.joined().orElseThrow().generation())
        .containsExactly(6, 6);
  }

  @Test
  void rejoiningLooksBehindAWrappedFailureAndIsNamedWhereItIsMissing() {
    RankCode wrapping =
        rank -> {
          try {
            new StandardJob(64).run(rank);
          } catch (MusterException e) {
            throw new IOException("the engine did not start", e);
          }
        };
    Duration pause = Duration.ofMillis(100);

    assertThatRun(Scenario.of(wrapping.rejoining(1)).restartAfter(pause).run("1:@joined=kill"))
        .keptEveryPromise()
        .succeeded();
    assertThat(Scenario.of(wrapping).restartAfter(pause).run("1:@joined=kill").toString())
        .contains("the job did not restart", "RankCode.rejoining");
  }

  @Test
  void onlyARunThatASeedRepeatsHasATraceHash() {
    Scenario scenario = Scenario.of(rank -> rank.point("here"));

    assertThat(scenario.run().traceHash()).matches("\\p{XDigit}{16}");
    assertThat(scenario.freeRunning().run().traceHash()).isEmpty();
  }

  @Test
  void aNetworkInJavaRunsUnderFaults() {
    List<String> seen = new CopyOnWriteArrayList<>();
    Supplier<Network> declining =
        () ->
            new Network() {
              @Override
              public String name() {
                return "Declining";
              }

              @Override
              public boolean start(Platform platform) {
                try {
                  platform.memory().unmap(platform.memory().mapAnonymous(4096), 4096);
                  seen.add("started");
                } catch (PlatformException e) {
                  seen.add("struck");
                }
                return false;
              }

              @Override
              public Listener listen() throws IOException {
                throw new IOException("it has not started");
              }

              @Override
              public Sender connect(byte[] handle) throws IOException {
                throw new IOException("it has not started");
              }
            };
    Scenario scenario =
        Scenario.of(rank -> rank.join().close())
            .layout(Layout.processes(2).onHosts(2))
            .network(declining);

    Run clean = scenario.run();
    assertThatRun(clean).keptEveryPromise().succeeded();
    assertThat(seen).containsExactly("started", "started");
    clean.traceEvents().stream()
        .filter(traceEvent -> traceEvent.rank() == 0 && traceEvent.point().equals("mmap"))
        .forEach(traceEvent -> scenario.run("0:mmap:" + traceEvent.nth() + "=ENOMEM"));
    assertThat(seen).containsOnlyOnce("struck");
  }
}
