package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.muster.MusterException;
import dev.muster.Node;
import dev.muster.Result;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.conformance.protocol.SimulatedJob.RankScript;
import dev.muster.platform.Tasks;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.Collections;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WindowTest {
  private static final Machine PLAIN = Machine.preset("dgx-a100");
  private static final WindowOptions USUAL = WindowOptions.defaults();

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
}
