package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.muster.Buffer;
import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.Node;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.conformance.protocol.SimulatedJob.RankScript;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.Tasks;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class WindowTest {
  private static final Machine PLAIN = Machine.preset("dgx-a100");
  private static final Machine HUGE = PLAIN.withLimits(Limits.DEFAULTS.withHugePages(3));
  private static final WindowOptions USUAL = WindowOptions.defaults();
  private static final long MIB = 1 << 20;

  static SimulatedJob onCpus(Machine machine, int ranks, RankScript script) {
    return new SimulatedJob(machine, 1).ranks(Collections.nCopies(ranks, -1), 1, script);
  }

  static void refused(Result code, String words, ThrowingCallable call) {
    MusterException e = catchThrowableOfType(MusterException.class, call);
    assertThat(e).hasMessageContaining(words);
    assertThat(e.code()).isEqualTo(code);
  }

  static void allFail(SimulatedJob job, String story, String... words) {
    assertThat(job.stories()).containsOnly(story);
    job.endings.forEach(ending -> assertThat(ending.thrown()).hasMessageContainingAll(words));
  }

  @Test
  void g2NodesNeedNotHoldConsecutiveRanksNorMakeTheSameCalls() {
    new ClusterJob(2, 1)
        .ranks(
            numbers("0 1 1 0 1"),
            _ -> true,
            (comm, _) -> {
              Node node = comm.node();
              boolean first = comm.rank() % 3 == 0;
              assertThat(node.number()).isEqualTo(first ? 0 : 1);
              assertThat(node.members()).isEqualTo(numbers(first ? "0 3" : "1 2 4"));
              assertThat(node.localRank()).isEqualTo(numbers("0 0 1 1 2").get(comm.rank()));
              assertThat(node.leaders()).containsExactly(0, 1);
              refused(Result.INVALID_RANK, "no rank 5", () -> node.numberOf(5));
              if (!first) {
                node.barrier();
                Window window = node.createWindow(24);
                window.selfTest();
                assertThat(window.segment(4).orElseThrow().toArray(ValueLayout.JAVA_LONG))
                    .containsExactly(1, 2, 0x5A5A5A);
                assertThat(window.address(3)).isEmpty();
                refused(Result.INVALID_ARGUMENT, "another node", () -> window.signal(3));
              }
              comm.barrier();
            })
        .job
        .succeed();
  }

  @Test
  void aLateRankIsNamedThoughAnotherNodeIsIdleToo() {
    SimulatedJob job =
        new ClusterJob(2, 1)
            .ranks(
                numbers("0 1 1"),
                _ -> true,
                (comm, platform) -> {
                  if (comm.rank() != 1) {
                    platform.tasks().sleep(13_000_000_000L);
                  }
                  comm.node().barrier();
                })
            .job;
    allFail(job, "TIMEOUT@2", "rank 2 did not get that far");
  }

  @Test
  void aTimeOutFollowsTheChainOfSignals() {
    allFail(
        onCpus(
            PLAIN,
            3,
            (comm, platform) -> {
              Window window = comm.node().createWindow(1);
              platform.tasks().sleep(4_000_000_000L * comm.rank() * comm.rank());
              window.awaitSignal((comm.rank() + 1) % 3);
            }),
        "TIMEOUT@2",
        "awaiting a signal");
  }

  @Test
  void ranksThatWaitForEachOtherAreToldSo() {
    SimulatedJob job =
        onCpus(PLAIN, 2, (comm, _) -> comm.node().createWindow(1).awaitSignal(1 - comm.rank()));
    assertThat(job.stories()).allMatch(story -> story.startsWith("TIMEOUT@"));
    assertThat(job.endings.getFirst().thrown()).hasMessageContaining("wait for each other");
  }

  @ParameterizedTest
  @ValueSource(strings = {"barrier", "window", "size"})
  void differentCallsAreAMismatch(String other) {
    allFail(
        onCpus(
            PLAIN,
            2,
            (comm, _) -> {
              switch (comm.rank() == 1 ? other : other.equals("size") ? "window" : "node") {
                case "barrier" -> comm.barrier();
                case "window" -> comm.node().createWindow(1);
                case "size" -> comm.node().createWindow(2);
                default -> comm.node().barrier();
              }
            }),
        "RANK_MISMATCH",
        "Make the same calls");
  }

  @Test
  void aRankThatLeavesIsNamedAtOnce() {
    SimulatedJob job =
        onCpus(
            PLAIN,
            2,
            (comm, _) -> {
              if (comm.rank() == 0) {
                comm.node().barrier();
              }
            });
    assertThat(job.stories()).containsExactly("REMOTE_ERROR@1", "SUCCESS");
    assertThat(job.endings.getFirst().at()).isLessThan(Duration.ofSeconds(1));
  }

  @Test
  void x34WrongCallsChangeNothing() {
    onCpus(
            PLAIN,
            2,
            (comm, _) -> {
              Node node = comm.node();
              refused(Result.INVALID_ARGUMENT, "size is 0", () -> node.createWindow(0));
              refused(
                  Result.INVALID_ARGUMENT,
                  "between processes",
                  () -> node.createWindow(1, USUAL.kind(Window.Kind.ANONYMOUS)));
              refused(
                  Result.INVALID_ARGUMENT,
                  "needs a GPU",
                  () -> node.createWindow(1, USUAL.kind(Window.Kind.DEVICE_IPC)));
              refused(
                  Result.INVALID_ARGUMENT,
                  "cannot have huge",
                  () ->
                      node.createWindow(
                          1,
                          USUAL
                              .kind(Window.Kind.POSIX)
                              .hugePages(WindowOptions.HugePages.REQUIRE)));
              Window window = node.createWindow(100);
              int peer = 1 - comm.rank();
              long own = window.address(comm.rank()).orElseThrow();
              refused(Result.INVALID_RANK, "no rank -1", () -> window.address(-1));
              refused(
                  Result.INVALID_ARGUMENT,
                  "is this rank",
                  () -> window.translate(own, comm.rank()));
              refused(
                  Result.INVALID_ARGUMENT,
                  "not in this rank's",
                  () -> window.translate(own + 100, peer));
              refused(
                  Result.INVALID_ARGUMENT,
                  "not in this rank's",
                  () -> window.translate(own - 1, peer));
              refused(
                  Result.INVALID_ARGUMENT,
                  "do not fit",
                  () -> window.put(peer, 93, MemorySegment.ofArray(new long[1])));
              refused(Result.INVALID_ARGUMENT, "do not fit", () -> window.get(peer, -1, 0, 1));
              refused(Result.INVALID_ARGUMENT, "overlap", () -> window.put(comm.rank(), 0, 9, 10));
              refused(
                  Result.INVALID_ARGUMENT,
                  "read-only",
                  () -> window.get(peer, 0, MemorySegment.ofArray(new long[1]).asReadOnly()));
              refused(
                  Result.INVALID_ARGUMENT,
                  "101 bytes are needed in the window's heap and 100",
                  () -> node.view(window, 101));
              assertThat(window.staging()).isEmpty();
              Window view = node.view(window, 0);
              MemorySegment segment = view.segment(peer).orElseThrow();
              window.close();
              window.close();
              refused(Result.INVALID_USAGE, "closed", () -> view.address(peer));
              assertThatThrownBy(() -> segment.get(ValueLayout.JAVA_BYTE, 0))
                  .isInstanceOf(IllegalStateException.class);
              comm.barrier();
            })
        .succeed();
  }

  @Test
  void segmentsEndWithTheirCommunicator() {
    onCpus(
            PLAIN,
            1,
            (comm, _) -> {
              Window window = comm.node().createWindow(1);
              assertThat(window.kind()).isEqualTo(Window.Kind.ANONYMOUS);
              assertThat(window.passing()).isEmpty();
              MemorySegment segment = window.segment(0).orElseThrow();
              comm.close();
              assertThat(segment.scope().isAlive()).isFalse();
              window.close();
            })
        .succeed();
  }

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

  @Test
  void g14TheSelfTestNoticesAWrongLabel() {
    allFail(
        onCpus(
            PLAIN,
            1,
            (comm, platform) -> {
              Window window = comm.node().createWindow(24);
              long word = window.address(0).orElseThrow() + 16;
              Tasks.Task scribbler =
                  platform
                      .tasks()
                      .start(
                          "scribbler",
                          () ->
                              IntStream.range(0, 2_000)
                                  .forEach(_ -> platform.words().store(word, 1)));
              try {
                IntStream.range(0, 20).forEach(_ -> window.selfTest());
              } finally {
                assertThat(scribbler.join(Long.MAX_VALUE)).isTrue();
              }
            }),
        "SYSTEM_ERROR@0",
        "does not hold what was written");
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
}
