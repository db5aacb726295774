package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.ID;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.WindowTest.allFail;
import static dev.muster.conformance.protocol.WindowTest.onCpus;
import static dev.muster.conformance.protocol.WindowTest.refused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.Result;
import dev.muster.SharedObject;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.harness.Layout;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.jobs.WindowJob;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.Platform;
import dev.muster.platform.Storage;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SharedObjectTest {
  private static final Machine PLAIN = Machine.preset("dgx-a100");
  private static final String PATH = "/dev/shm/muster-object-0-x";
  private static final long SECOND = 1_000_000_000;

  @Test
  void s5OpenAndCloseAreStrict() {
    onCpus(
            PLAIN,
            2,
            (comm, platform) -> {
              refused(
                  Result.INVALID_ARGUMENT,
                  "the name is '../x'",
                  () -> comm.node().sharedInts("../x", 4));
              SharedObject.Array<IpcHandle> handles = comm.node().sharedHandles("x", 130);
              refused(Result.INVALID_USAGE, "not open", () -> handles.get(0));
              for (int round = 0; round < 2; round++) {
                handles.open();
                assertThat(platform.storage().list("/dev/shm")).isEmpty();
                assertThat(handles.get(comm.rank()).bytes()).containsOnly(0);
                refused(Result.INVALID_ARGUMENT, "has 2 handles", () -> handles.get(2));
                handles.set(comm.rank(), new IpcHandle("7f".repeat(64)));
                comm.node().barrier();
                MemorySegment memory = handles.segment().orElseThrow();
                assertThat(memory.asSlice(0, 128).toArray(ValueLayout.JAVA_BYTE))
                    .containsOnly(0x7f);
                handles.close();
                handles.close();
                assertThat(memory.scope().isAlive()).isFalse();
              }
            })
        .succeed();
  }

  @Test
  void x21ALiveNameFailsEveryRankAndIsLeftAlone() {
    SimulatedJob job = new SimulatedJob(PLAIN, 1);
    Meddler meddler = new Meddler(job);
    job.ranks(
        List.of(-1, -1),
        1,
        (comm, platform) -> {
          meddler.drawZeros();
          int file = comm.rank() == 0 ? platform.storage().open(PATH, Storage.Open.CREATE_NEW) : -1;
          try {
            assertThat(file < 0 || platform.storage().tryLock(file)).isTrue();
            comm.node().sharedInts("x", 4).open();
          } finally {
            if (file >= 0) {
              platform.storage().unlink(PATH);
              platform.descriptors().close(file);
            }
          }
        });
    allFail(job, "SYSTEM_ERROR", PATH + " exists");
  }

  @Test
  void thePartsOfASplitOpenOneNameAtOnceAndShareNothing() {
    onCpus(
            PLAIN,
            4,
            (comm, _) -> {
              try (Communicator part = comm.split(comm.rank() / 2, 0);
                  SharedObject.Array<Integer> ranks = part.node().sharedInts("x", 8)) {
                comm.barrier();
                ranks.open();
                ranks.set(part.rank(), comm.rank());
                comm.barrier();
                assertThat(ranks.get(1 - part.rank())).isEqualTo(comm.rank() ^ 1);
              }
            })
        .succeed();
  }

  @Test
  void s3AFullShmFailsEveryRank() {
    Machine machine = PLAIN.withContainer(Container.host().withShmBytes(8192));
    allFail(
        onCpus(machine, 3, (comm, _) -> comm.node().sharedInts("x", 10_000).open()),
        "SYSTEM_ERROR",
        "12288 bytes are needed in /dev/shm and 8192 are free");
  }

  @Test
  void f3TheNextJobRemovesOnlyTheNamesOfTheDead() {
    new SimulatedJob(PLAIN, 1)
        .process(
            backend -> {
              Platform platform = backend.platform();
              Storage storage = platform.storage();
              for (String name :
                  List.of(
                      "muster-object-0-x", "muster-window-1-0", "muster-sysv-d7000001", "other")) {
                platform
                    .descriptors()
                    .close(storage.open("/dev/shm/" + name, Storage.Open.CREATE_NEW));
              }
              var _ = platform.systemV().create(0xd7000001, 1, false);
              int alive = storage.open("/dev/shm/muster-window-2-0", Storage.Open.CREATE_NEW);
              assertThat(storage.tryLock(alive)).isTrue();
              backend.join(ID, 0, 1, OPTIONS.cpu(true)).close();
              assertThat(storage.list("/dev/shm")).containsExactly("muster-window-2-0", "other");
              storage.list("/dev/shm").forEach(name -> storage.unlink("/dev/shm/" + name));
              platform.descriptors().close(alive);
            })
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({"POSIX, 0:madvise:1=kill", "SYSTEM_V, 1:shmat:1=kill", "MEMFD, 0:unlink:1=kill"})
  void x23SurvivorsRemoveTheNamesOfAKilledRank(Window.Kind kind, String fault) {
    Run run =
        Scenario.of(new WindowJob(4, WindowOptions.defaults().kind(kind)))
            .layout(Layout.packed(2, 1))
            .cpuRanks()
            .run(Trial.of(1, List.of(Fault.parse(fault))));
    assertThat(run.missedFaults()).isEmpty();
    assertThat(run.breaches()).isEmpty();
    assertThat(run.audit().names()).isEmpty();
  }

  @Test
  void s2SemaphoresStartAtOneAndCount() {
    onCpus(
            PLAIN,
            2,
            (comm, platform) -> {
              SharedObject.Semaphores semaphores = comm.node().sharedSemaphores("x", 95);
              semaphores.open();
              assertThat(semaphores.length()).isEqualTo(2);
              assertThat(semaphores.tryAcquire(comm.rank(), Duration.ZERO)).isTrue();
              long start = platform.tasks().nanoTime();
              assertThat(semaphores.tryAcquire(comm.rank(), Duration.ofSeconds(1))).isFalse();
              assertThat(platform.tasks().nanoTime() - start)
                  .isBetween(SECOND, SECOND + SECOND / 100);
              comm.node().barrier();
              semaphores.release(1 - comm.rank());
              semaphores.release(1 - comm.rank());
              semaphores.acquire(comm.rank());
              semaphores.acquire(comm.rank());
              assertThat(semaphores.tryAcquire(comm.rank(), Duration.ZERO)).isFalse();
            })
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({
    "1, 13, TIMEOUT@1",
    "1, 0, REMOTE_ERROR@1",
    "0, 13, TIMEOUT@1",
    "0, 0, REMOTE_ERROR@1"
  })
  void x22AWaitNamesThePeerThatSleepsOrLeaves(int taker, long seconds, String story) {
    SimulatedJob job =
        onCpus(
            PLAIN,
            2,
            (comm, platform) -> {
              SharedObject.Semaphores lock = comm.node().sharedSemaphores("x", 32);
              lock.open();
              if (comm.rank() == taker) {
                lock.acquire(0);
              }
              comm.node().barrier();
              if (comm.rank() == 1) {
                platform.tasks().sleep(seconds * SECOND);
              } else {
                lock.acquire(0);
              }
            });
    assertThat(job.stories()).containsExactly(story, "SUCCESS");
  }
}
