package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static dev.muster.conformance.protocol.WindowTest.allFail;
import static dev.muster.conformance.protocol.WindowTest.onCpus;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.Tasks;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What windows are made of, and what is said when a machine cannot give it. */
class WindowMemoryTest {
  private static final Machine PLAIN = Machine.preset("dgx-a100");
  private static final Machine HUGE = PLAIN.withLimits(Limits.DEFAULTS.withHugePages(3));
  private static final long MIB = 1 << 20;
  private static final WindowOptions USUAL = WindowOptions.defaults();

  @ParameterizedTest
  @CsvSource({
    "POSIX, OFF, 3, 6291456 bytes are needed in /dev/shm and 4194304 are free, --shm-size",
    "MEMFD, REQUIRE, 3, 8388608 bytes are needed in huge pages of 2097152 bytes and 6291456 are free, nr_hugepages",
    "HUGETLBFS, OFF, 3, 8388608 bytes are needed in huge pages, nr_hugepages",
    "SYSTEM_V, OFF, 3, 3145728 bytes are needed in one System V segment and 2097152 are free, shmmax",
    "MEMFD, OFF, 5, 10485760 bytes are needed in host memory and 8388608 are free, memory limit"
  })
  void f29EveryRankHearsTheAmounts(
      Window.Kind kind,
      WindowOptions.HugePages huge,
      long mebibytes,
      String amounts,
      String remedy) {
    Machine machine =
        HUGE.withContainer(Container.host().withShmBytes(4 * MIB))
            .withFile("/proc/sys/kernel/shmmax", "2097152\n")
            .withFile("/sys/fs/cgroup/memory.max", "10485760\n")
            .withFile("/sys/fs/cgroup/memory.stat", "anon 1048576\nfile 9000000\nshmem 1048576\n");
    allFail(
        onCpus(
            machine,
            2,
            (comm, _) ->
                comm.node().createWindow(mebibytes * MIB, USUAL.kind(kind).hugePages(huge))),
        "SYSTEM_ERROR",
        amounts,
        remedy);
  }

  @ParameterizedTest
  @EnumSource(names = {"MEMFD", "SYSTEM_V", "HUGETLBFS"})
  void f29HugePagesArePreferredWhileTheyLast(Window.Kind kind) {
    WindowOptions options = USUAL.kind(kind).hugePages(WindowOptions.HugePages.PREFER);
    onCpus(
            HUGE,
            2,
            (comm, _) -> {
              Window first = comm.node().createWindow(1, options);
              assertThat(first.pageSize()).isEqualTo(2 * MIB);
              assertThat(comm.node().createWindow(1, options).pageSize()).isEqualTo(4096);
              first.close();
              assertThat(comm.node().createWindow(1, options).pageSize()).isEqualTo(2 * MIB);
            })
        .succeed();
  }

  @Test
  void g10DescriptorsAreFetchedOnlyWhereThatIsAllowedAndSafe() {
    Container apart = Container.isolated("box").withNetworkNamespace(Container.HOST);
    Map.of(
            PLAIN,
            Window.Passing.PIDFD_GETFD,
            PLAIN.withFile("/proc/sys/kernel/yama/ptrace_scope", "1\n"),
            Window.Passing.SCM_RIGHTS,
            PLAIN.withContainer(apart).withProcess(1, process -> process.withContainer("box")),
            Window.Passing.SCM_RIGHTS)
        .forEach(
            (machine, way) ->
                onCpus(
                        machine,
                        2,
                        (comm, _) -> {
                          Window window =
                              comm.node()
                                  .createWindow(24, USUAL.passing(Window.Passing.PIDFD_GETFD));
                          assertThat(window.passing()).contains(way);
                          window.selfTest();
                        })
                    .succeed());
  }

  @ParameterizedTest
  @EnumSource(names = {"POSIX", "SYSTEM_V"})
  void f14NamesThatAContainerCannotSeeAreExplained(Window.Kind kind) {
    Machine machine =
        PLAIN
            .withContainer(Container.isolated("box").withNetworkNamespace(Container.HOST))
            .withProcess(1, process -> process.withContainer("box"));
    SimulatedJob job =
        onCpus(machine, 2, (comm, _) -> comm.node().createWindow(1, USUAL.kind(kind)));
    job.run();
    job.endings.forEach(ending -> assertThat(ending.thrown()).hasMessageContaining("--ipc=host"));
  }

  @ParameterizedTest
  @EnumSource(names = {"DEVICE_IPC", "DEVICE_CUMEM"})
  void deviceWindowsHave64BitSizesAndGoOnceAllHaveClosed(Window.Kind kind) {
    long size = 50L << 29;
    new SimulatedJob(PLAIN, 1)
        .ranks(
            numbers("0 1"),
            1,
            (comm, _) -> {
              for (int round = 0; round < 4; round++) {
                try (Window window = comm.node().createWindow(size, USUAL.kind(kind))) {
                  long[] word = {comm.rank() + 7};
                  window.put(1 - comm.rank(), size - 8, MemorySegment.ofArray(word));
                  comm.node().barrier();
                  window.get(comm.rank(), size - 8, MemorySegment.ofArray(word));
                  assertThat(word).containsExactly(8 - comm.rank());
                }
              }
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"in a call", "enqueued"})
  void aWindowThatIsClosedWhileItsRankIsBusyMakesRoomForTheNext(String busy) {
    new SimulatedJob(PLAIN, 1)
        .ranks(
            numbers("0 1"),
            1,
            (comm, platform) -> {
              Buffer buffer = comm.allocate(4);
              for (int round = 0; round < 4; round++) {
                Window window = comm.node().createWindow(25L << 30);
                Window view = comm.node().view(window, 64);
                Runnable close =
                    () -> {
                      long start = platform.tasks().nanoTime();
                      view.close();
                      assertThat(window.available()).isEqualTo(window.size());
                      window.close();
                      assertThat(platform.tasks().nanoTime() - start).isLessThan(100_000_000);
                    };
                platform.tasks().sleep(comm.rank() * 1_000_000_000L);
                switch (busy) {
                  case "in a call" -> {
                    Tasks.Task closer =
                        platform
                            .tasks()
                            .start(
                                "closer",
                                () -> {
                                  Interrupts.sleep(platform.tasks(), 100_000_000);
                                  close.run();
                                });
                    comm.barrier();
                    assertThat(closer.join(Long.MAX_VALUE)).isTrue();
                  }

                  default -> {
                    comm.allReduce(buffer, buffer, 1, DataType.INT32, ReduceOp.SUM, comm.stream());
                    close.run();
                  }
                }
              }
            })
        .succeed();
  }

  @Test
  void aFullDeviceSaysWhatIsFree() {
    SimulatedJob job =
        new SimulatedJob(PLAIN, 1)
            .ranks(numbers("0"), 1, (comm, _) -> comm.node().createWindow(1L << 40));
    allFail(
        job,
        "CUDA_MALLOC_FAILED@0",
        "1099511627776 bytes are needed on device 0 and ",
        " are free");
  }

  @Test
  void x33AGpuOutOfReachIsUnmapped() {
    new SimulatedJob(PLAIN, 1)
        .ranks(
            numbers("0 1"),
            1,
            OPTIONS.peerAccess(false),
            Map.of(),
            (comm, _) -> {
              Window window = comm.node().createWindow(24);
              assertThat(window.address(1 - comm.rank())).isEmpty();
              window.selfTest();
            })
        .succeed();
  }
}
