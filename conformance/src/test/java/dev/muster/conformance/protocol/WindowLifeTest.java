package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.Result.INVALID_ARGUMENT;
import static dev.muster.Result.INVALID_USAGE;
import static dev.muster.Result.REMOTE_ERROR;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.SECOND;
import static dev.muster.conformance.protocol.Checks.held;
import static dev.muster.conformance.protocol.Checks.later;
import static dev.muster.conformance.protocol.Checks.log;
import static dev.muster.conformance.protocol.Checks.ranks;
import static dev.muster.conformance.protocol.Checks.refused;
import static dev.muster.conformance.protocol.Checks.said;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Node;
import dev.muster.Result;
import dev.muster.SharedObject;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.platform.Resource;
import dev.muster.sim.Report;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a window holds at each stage of its life, and what it refuses. */
class WindowLifeTest {
  private final SimulatedJob job = new SimulatedJob("dgx-a100", 0);

  private static WindowOptions of(Window.Kind kind) {
    return WindowOptions.defaults().kind(kind);
  }

  @ParameterizedTest
  @EnumSource(names = {"MEMFD", "POSIX", "SYSTEM_V"})
  void aHostWindowHoldsNoDescriptorAndCloseUnmapsItAtOnce(Window.Kind kind) {
    ranks(
            job,
            "-1 -1",
            (comm, _) -> {
              comm.barrier();
              long mappings = held(job, comm.rank(), Resource.MAPPING);
              long descriptors = held(job, comm.rank(), Resource.DESCRIPTOR);
              Window window = comm.node().createWindow(8, of(kind));
              assertThat(job.simulation.names()).isEmpty();
              assertThat(held(job, comm.rank(), Resource.DESCRIPTOR)).isEqualTo(descriptors);
              window.close();
              assertThat(held(job, comm.rank(), Resource.MAPPING)).isEqualTo(mappings);
              comm.barrier();
            })
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({
    "ANONYMOUS, -1 -1, 2, MAPPING",
    "DEVICE_IPC, 0 1, 1, DEVICE_MEMORY",
    "DEVICE_CUMEM, 0 1, 1, CUMEM_MAPPING"
  })
  void aLentSegmentStaysUntilEveryRankHasClosed(
      Window.Kind kind, String devices, int perProcess, Resource resource) {
    List<Long> counts = new ArrayList<>();
    job.ranks(
            numbers(devices),
            perProcess,
            (comm, platform) -> {
              Window window = comm.node().createWindow(8, of(kind));
              for (int round = 0; round < 4; round++) {
                if (comm.rank() == 0 || round > 0) {
                  window.close();
                  window = round == 0 ? window : comm.node().createWindow(8, of(kind));
                } else {
                  platform.tasks().sleep(10 * MILLI);
                  window.put(0, 0, MemorySegment.ofArray(new long[1]));
                }
                comm.barrier();
                if (round > 0 && comm.rank() == 0) {
                  counts.add(held(job, 0, resource));
                }
                comm.barrier();
              }
            })
        .succeed();
    assertThat(counts).hasSize(3).containsOnly(counts.getFirst());
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aDeviceWindowThatNoPeerMapsIsFreedRightAfterClose(boolean staged) {
    ranks(
            job,
            "0 1",
            (comm, platform) -> {
              long before = held(job, comm.rank(), Resource.DEVICE_MEMORY);
              Window window =
                  comm.node().createWindow(8, of(Window.Kind.DEVICE_IPC).forceNetwork(true));
              assertThat(held(job, comm.rank(), Resource.DEVICE_MEMORY)).isEqualTo(before + 1);
              if (staged) {
                Window staging = window.staging().orElseThrow();
                assertThat(window.staging()).containsSame(staging);
                staging.close();
                assertThat(window.staging().orElseThrow()).isNotSameAs(staging);
              }
              window.close();
              platform.tasks().sleep(30 * MILLI);
              assertThat(held(job, comm.rank(), Resource.DEVICE_MEMORY)).isEqualTo(before);
            })
        .succeed();
  }

  @Test
  void aClosedWindowRefusesEverything() {
    ranks(
            job,
            "-1",
            (comm, _) -> {
              Window window = comm.node().createWindow(64);
              window.close();
              Stream.<ThrowingCallable>of(
                      () -> window.allocate(1),
                      window::available,
                      window::reset,
                      window::staging,
                      window::selfTest,
                      () -> window.signal(0),
                      () -> window.awaitSignal(0),
                      () -> comm.node().view(window, 0))
                  .forEach(call -> refused(INVALID_USAGE, call, "the window is closed"));
              comm.barrier();
            })
        .succeed();
  }

  @Test
  void sizesAndRangesAreCheckedToTheByte() {
    ranks(
            job,
            "-1 -1",
            (comm, _) -> {
              Node node = comm.node();
              Window window = node.createWindow(256);
              int self = comm.rank();
              refused(INVALID_ARGUMENT, () -> window.allocate(-1), "the size is -1");
              refused(INVALID_ARGUMENT, () -> window.allocate(1L << 48), "are free");
              refused(INVALID_ARGUMENT, () -> window.allocate((1L << 48) + 1), "to 2^48");
              refused(INVALID_ARGUMENT, () -> node.view(window, -1), "the size is -1");
              refused(INVALID_ARGUMENT, () -> node.sharedInts("none", 0), "the size is 0");
              refused(Result.INVALID_RANK, () -> window.address(2), "from 0 to 1.");
              refused(INVALID_ARGUMENT, () -> window.put(self, 100, 109, 10), "overlap");
              window.put(self, 100, 110, 10);
              window.put(self, 256, 0, 0);
              window.allocate(64);
              refused(INVALID_ARGUMENT, () -> node.view(window, 193), "and 192 are free");
              assertThat(node.view(window, 192).available()).isEqualTo(192);
              assertThat(window.available()).isZero();
            })
        .succeed();
  }

  @Test
  void aViewWithNoHeapTakesNothingFromTheWindow() {
    ranks(
            job,
            "-1",
            (comm, _) -> {
              Window window = comm.node().createWindow(100);
              assertThat(comm.node().view(window, 0).available()).isZero();
              assertThat(window.available()).isEqualTo(100);
            })
        .succeed();
  }

  @Test
  void aDeadSegmentIsRefusedAndTheJobGoesOn() {
    ranks(
            job,
            "0",
            (comm, _) -> {
              Window window = comm.node().createWindow(8);
              MemorySegment dead;
              try (Arena arena = Arena.ofConfined()) {
                dead = arena.allocate(8);
              }
              refused(INVALID_ARGUMENT, () -> window.get(0, 0, dead), "the segment is closed");
              refused(INVALID_ARGUMENT, () -> window.put(0, 0, dead), "the segment is closed");
              comm.barrier();
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"-1 -1", "0 1"})
  void afterAFailureARankKeepsItsOwnSegmentAndChangesNothingThatIsShared(String devices) {
    ranks(
            job,
            devices,
            (comm, platform) -> {
              Window window = comm.node().createWindow(16);
              SharedObject.Array<Integer> ints = comm.node().sharedInts("ints", 8);
              ints.open();
              window.put(comm.rank(), 0, MemorySegment.ofArray(new long[] {5}));
              if (comm.rank() == 1) {
                refused(REMOTE_ERROR, comm::barrier);
                return;
              }
              platform.tasks().sleep(10 * MILLI);
              comm.abort();
              long[] kept = new long[2];
              window.put(0, 8, MemorySegment.ofArray(new long[] {6}));
              window.get(0, 0, MemorySegment.ofArray(kept));
              assertThat(kept).containsExactly(5, 6);
              refused(
                  INVALID_USAGE, () -> window.get(1, 0, MemorySegment.ofArray(kept)), "aborted");
              assertThat(ints.get(0)).isZero();
              refused(INVALID_USAGE, () -> ints.set(0, 1), "aborted");
            })
        .succeed();
  }

  @Test
  void aCopyOnTheDeviceWaitsForTheCollectivesBeforeIt() {
    ranks(
            job,
            "0 1",
            (comm, platform) -> {
              Window window = comm.node().createWindow(4);
              long own = window.address(comm.rank()).orElseThrow();
              window.put(comm.rank(), 0, MemorySegment.ofArray(new float[] {comm.rank() + 1}));
              platform.tasks().sleep(comm.rank() * 10L * MILLI);
              comm.allReduce(own, own, 1, FLOAT32, SUM, comm.stream());
              float[] sum = new float[1];
              window.get(comm.rank(), 0, MemorySegment.ofArray(sum));
              assertThat(sum).containsExactly(3);
            })
        .succeed();
  }

  @Test
  void aSharedObjectIsSharedUntilItIsClosed() {
    Report report =
        ranks(
                job,
                "-1 -1",
                (comm, _) -> {
                  SharedObject.Array<Integer> ints = comm.node().sharedInts("tally", 8);
                  assertThat(ints.name()).isEqualTo("tally");
                  long before = held(job, comm.rank(), Resource.MAPPING);
                  ints.open();
                  refused(INVALID_USAGE, ints::open, "open already");
                  ints.set(comm.rank(), 10 + comm.rank());
                  comm.node().barrier();
                  assertThat(List.of(ints.get(0), ints.get(1))).containsExactly(10, 11);
                  ints.close();
                  assertThat(held(job, comm.rank(), Resource.MAPPING)).isEqualTo(before);
                  comm.barrier();
                })
            .succeed();
    assertThat(log(report)).contains("the shared object tally is open already");
  }

  @Test
  void aSemaphoreThatComesFreeInTimeIsTaken() {
    ranks(
            job,
            "-1 -1",
            (comm, platform) -> {
              SharedObject.Semaphores turn = comm.node().sharedSemaphores("turn", 32);
              turn.open();
              if (comm.rank() == 0) {
                turn.acquire(0);
              }
              comm.barrier();
              if (comm.rank() == 0) {
                platform.tasks().sleep(100 * MILLI);
                turn.release(0);
              } else {
                assertThat(turn.tryAcquire(0, Duration.ofSeconds(1))).isTrue();
              }
              comm.barrier();
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"semaphore", "signal"})
  void aTimeOutNamesTheRankThatIsAwaitedNowAndNotTheOneThatWas(String kind) {
    ranks(
        job,
        "-1 -1 -1",
        (comm, platform) -> {
          Window window = comm.node().createWindow(8);
          SharedObject.Semaphores turn = comm.node().sharedSemaphores("turn", 32);
          turn.open();
          if (comm.rank() == 2) {
            turn.acquire(0);
          }
          comm.barrier();
          if (comm.rank() == 2) {
            platform.tasks().sleep(SECOND);
            turn.release(0);
            window.signal(1);
          } else if (comm.rank() == 1) {
            if (kind.equals("signal")) {
              window.awaitSignal(2);
            } else {
              turn.acquire(0);
            }
            platform.tasks().sleep(12 * SECOND);
          }
          window.awaitSignal(1);
        });
    assertThat(job.stories()).containsOnly("TIMEOUT@1");
    assertThat(said(job, 0)).doesNotContain("each other");
  }

  @Test
  void aTimeOutFollowsAWaitForASemaphoreToItsHolder() {
    ranks(
        job,
        "-1 -1 -1",
        (comm, platform) -> {
          Window window = comm.node().createWindow(8);
          SharedObject.Semaphores turn = comm.node().sharedSemaphores("turn", 32);
          turn.open();
          if (comm.rank() == 2) {
            turn.acquire(0);
          }
          comm.barrier();
          platform.tasks().sleep(comm.rank() == 2 ? 12 * SECOND : comm.rank() * SECOND);
          if (comm.rank() == 1) {
            turn.acquire(0);
          }
          window.awaitSignal(1);
        });
    assertThat(job.stories()).containsOnly("TIMEOUT@2");
  }

  @Test
  void aSecondThreadIsKeptOutOfTheNodesCalls() {
    ranks(
            job,
            "-1 -1",
            (comm, platform) -> {
              if (comm.rank() == 0) {
                later(platform, MILLI, () -> refused(INVALID_USAGE, comm::barrier, "thread"));
              } else {
                platform.tasks().sleep(10 * MILLI);
              }
              comm.node().barrier();
            })
        .succeed();
  }
}
