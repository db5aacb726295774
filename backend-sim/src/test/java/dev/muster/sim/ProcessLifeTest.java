package dev.muster.sim;

import static dev.muster.sim.Runs.MIB;
import static dev.muster.sim.Runs.SECOND;
import static dev.muster.sim.Runs.TWO_GPUS;
import static dev.muster.sim.Runs.awaitReadable;
import static dev.muster.sim.Runs.check;
import static dev.muster.sim.Runs.fails;
import static dev.muster.sim.Runs.pinnedPage;
import static dev.muster.sim.Runs.receiveDescriptor;
import static dev.muster.sim.Runs.run;
import static dev.muster.sim.Runs.sendDescriptor;
import static dev.muster.sim.Runs.start;
import static dev.muster.sim.Runs.use;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.CuMem;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.Resource;
import dev.muster.platform.Storage;
import dev.muster.sim.Runs.Note;
import dev.muster.sim.machine.Machine;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class ProcessLifeTest {
  private final Simulation simulation = Simulation.on(TWO_GPUS).build();
  private final List<Long> allFree = simulation.freeDeviceMemory();

  private static void takeOneOfEach(Platform p) {
    long peer = use(p, 1);
    use(p, 0);
    p.driver().enablePeerAccess(peer);
    p.deviceMemory().allocate(MIB);
    long page = pinnedPage(p);
    p.robustMutexes().create(page);
    long stream = p.streams().create(false);
    p.streams().beginCapture(stream);
    p.streams().endCapture(stream);
    p.kernels().loadSteps();
    p.nvml().init();
    p.events().create(false);
    p.deviceMemory().allocateHost(8);
    p.pools().allocate(8, p.pools().create(0), 0);
    long handle = p.cuMem().create(2 * MIB, new CuMem.OnDevice(0));
    p.cuMem().map(p.cuMem().reserve(2 * MIB), 2 * MIB, handle);
    p.cuMem().exportDescriptor(handle);
    p.storage().open("/dev/shm/left", Storage.Open.CREATE_NEW);
    p.tasks()
        .start(
            "holder",
            () -> {
              p.robustMutexes().tryLock(page);
              awaitReadable(p, p.descriptors().createEventFd());
            });
  }

  @Test
  void whatAProcessHoldsAtExitIsALeakAndGoesBack() {
    Report report = check(simulation, ProcessLifeTest::takeOneOfEach);
    assertThat(report.leaks().stream().map(Held::resource))
        .hasSameElementsAs(
            EnumSet.complementOf(
                EnumSet.of(
                    Resource.NAME,
                    Resource.IPC_MAPPING,
                    Resource.VERBS_OBJECT,
                    Resource.QUEUE_PAIR,
                    Resource.MEMORY_REGION,
                    Resource.NET_COMM,
                    Resource.NET_REGISTRATION)));
    assertThat(report.leaks().toString())
        .contains("1048576 bytes from cuMemAlloc on main of process 0");
    assertThat(report.names()).extracting(Held::detail).containsExactly("/dev/shm/left");
    assertThat(report.freeDeviceMemory()).isEqualTo(allFree);
    assertThatThrownBy(report::requireClean).hasMessageContaining("leak: TASK (holder)");
  }

  @Test
  void aKilledProcessLosesAllButItsNames() {
    SimulatedProcess victim = start(simulation, ProcessLifeTest::takeOneOfEach);
    simulation.after(
        Duration.ofSeconds(1),
        () -> {
          assertThat(simulation.held()).isNotEmpty();
          assertThat(simulation.freeDeviceMemory()).isNotEqualTo(allFree);
          victim.kill();
        });
    Report report = check(simulation);
    assertThat(victim.state()).isEqualTo(SimulatedProcess.State.KILLED);
    assertThat(report.leaks()).isEmpty();
    assertThat(report.names()).hasSize(1);
    assertThat(report.freeDeviceMemory()).isEqualTo(allFree);
  }

  @Test
  void theFinallyBlocksOfAKilledProcessChangeNothing() {
    var ran = new AtomicBoolean();
    Report report =
        check(
            simulation,
            p -> {
              p.storage().open("/tmp/name", Storage.Open.CREATE_NEW);
              try {
                simulation.processes().getFirst().kill();
              } finally {
                ran.set(true);
                p.self().logger().log(System.Logger.Level.INFO, "last words");
                p.storage().unlink("/tmp/name");
              }
            });
    assertThat(ran).isTrue();
    assertThat(report.names()).hasSize(1);
    assertThat(report.log()).isEmpty();
  }

  @Test
  void aThreadThatSwallowsItsDeathDoesNotHoldUpTheRun() {
    check(
        p -> {
          for (long swallowed = 0; swallowed >= 0; ) {
            try {
              p.self().abort();
            } catch (ProcessKilled _) {
              swallowed++;
            }
          }
        });
  }

  @Test
  void aRobustMutexTellsOfADeathBeforeTheSocketsDo() {
    var socket = new Note<Boolean>();
    SimulatedProcess victim =
        start(
            simulation,
            p -> {
              int file = p.storage().open("/dev/shm/board", Storage.Open.CREATE_NEW);
              p.storage().reserve(file, 4096);
              long line = p.memory().mapShared(file, 4096);
              p.robustMutexes().create(line);
              assertThat(p.robustMutexes().tryLock(line)).isTrue();
              sendDescriptor(p, p.sockets().createPair().first());
              socket.put(true);
              p.tasks().sleep(Long.MAX_VALUE);
            });
    check(
        simulation,
        p -> {
          int end = receiveDescriptor(p);
          socket.take(p);
          long line =
              p.memory().mapShared(p.storage().open("/dev/shm/board", Storage.Open.EXISTING), 4096);
          assertThat(p.robustMutexes().tryLock(line)).isFalse();
          assertThat(p.robustMutexes().isAbandoned(line)).isFalse();
          fails(Errno.EPERM, () -> p.robustMutexes().unlock(line));
          victim.kill();
          assertThat(p.robustMutexes().isAbandoned(line)).isTrue();
          assertThat(p.sockets().receive(end, ByteBuffer.allocate(1)).bytes()).isZero();
          awaitReadable(p, end);
          assertThat(p.sockets().receive(end, ByteBuffer.allocate(1)).bytes()).isEqualTo(-1);
        });
  }

  @Test
  void aStoppedProcessWaitsToBeResumed() {
    SimulatedProcess sleeper =
        start(
            simulation,
            p -> {
              p.tasks().sleep(2 * SECOND);
              assertThat(p.tasks().nanoTime()).isGreaterThan(5 * SECOND);
              simulation.processes().getFirst().stop();
            });
    simulation.after(Duration.ofSeconds(1), sleeper::stop);
    simulation.after(Duration.ofSeconds(5), sleeper::resume);
    Report report = run(simulation);
    assertThat(report.time()).isGreaterThan(Duration.ofSeconds(5));
    assertThat(report.hang().orElseThrow().toString()).contains("stopped process");
  }

  @Test
  void aRestartedProcessHasTheSameSetUpAndNewState() {
    Machine machine =
        TWO_GPUS.withProcess(0, setup -> setup.withVariable("A", "1").withVisibleDevices(1));
    Simulation restarting = Simulation.on(machine).build();
    SimulatedProcess first = start(restarting, p -> p.tasks().sleep(Long.MAX_VALUE));
    first.platform().self().once(String.class, () -> "old");
    restarting.after(
        Duration.ofSeconds(1),
        () -> {
          first.kill();
          SimulatedProcess second = restarting.newProcess(0, "second", Map.of("B", "2"));
          Platform p = second.platform();
          second.start(
              "main",
              () -> {
                p.driver().init(0);
                assertThat(p.driver().uuid(0)).isEqualTo(machine.uuid(0, 1));
                assertThat(p.self().pid()).isNotEqualTo(first.platform().self().pid());
                p.self()
                    .logger()
                    .log(
                        System.Logger.Level.INFO,
                        "{0} {1} {2}",
                        p.self().environment("A").orElseThrow(),
                        p.self().environment("B").orElseThrow(),
                        p.self().once(String.class, () -> "new"));
              });
        });
    assertThat(check(restarting).log())
        .extracting(Report.LogLine::message)
        .containsExactly("1 2 new");
  }

  @Test
  void uncaughtExceptionsAreReported() {
    var thrown = new IllegalStateException("boom");
    start(
        simulation,
        _ -> {
          throw thrown;
        });
    assertThat(simulation.run().uncaught())
        .containsExactly(new Report.Uncaught("process 0", "main", thrown));
    assertThatThrownBy(simulation::run).hasMessageContaining("runs once");
  }

  @Test
  void affinityBelongsToAThreadAndIsInherited() {
    check(
        p -> {
          assertThat(p.self().affinity().cardinality()).isEqualTo(16);
          fails(Errno.EINVAL, () -> p.self().setAffinity(BitSet.valueOf(new long[] {1L << 40})));
          p.self().setAffinity(BitSet.valueOf(new long[] {1L << 40 | 6}));
          p.tasks()
              .start(
                  "child",
                  () -> {
                    assertThat(p.self().affinity()).hasToString("{1, 2}");
                    p.self().setAffinity(BitSet.valueOf(new long[] {1}));
                  })
              .join(SECOND);
          assertThat(p.self().affinity()).hasToString("{1, 2}");
        });
  }
}
