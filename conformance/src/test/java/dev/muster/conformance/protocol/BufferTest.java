package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Buffers that are closed at an awkward time, or given memory that cannot be used. */
class BufferTest {
  private static final long SECOND = 1_000_000_000;
  private static final long BYTES = 4 << 20;

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void oneClosedUnderACollectiveNeitherWaitsNorStays(int perProcess) {
    SimulatedJob job = new SimulatedJob("dgx-a100", 1);
    List<List<Long>> free = new ArrayList<>();
    job.ranks(
            numbers("0 1"),
            perProcess,
            (comm, platform) -> {
              for (int round = 0; round < 3; round++) {
                Buffer buffer = comm.allocate(BYTES);
                noteFree(job, comm, free);
                platform.tasks().sleep(comm.rank() * SECOND);
                comm.allReduce(
                    buffer.address(),
                    buffer.address(),
                    4,
                    DataType.INT32,
                    ReduceOp.SUM,
                    comm.stream());
                long before = job.simulation.nanoTime();
                buffer.close();
                assertThat(job.simulation.nanoTime() - before).isLessThan(SECOND / 100);
                comm.await(comm.stream());
              }
            })
        .succeed();
    assertThat(free.get(2)).isEqualTo(free.get(1));
  }

  @ParameterizedTest
  @ValueSource(ints = {-1, 3, Integer.MAX_VALUE})
  void aCountThatDoesNotFitIsRefusedBeforeAnArrayIsMade(int count) {
    Checks.ranks(
            new SimulatedJob("no-gpu", 1),
            "-1",
            (comm, _) -> {
              Buffer buffer = comm.allocate(11);
              Checks.refused(Result.INVALID_ARGUMENT, () -> buffer.readFloats(count), "do not fit");
              assertThat(buffer.readFloats(2)).containsExactly(0, 0);
            })
        .succeed();
  }

  @Test
  void oneClosedDuringAnotherThreadsCallIsFreed() {
    SimulatedJob job = new SimulatedJob("dgx-a100", 1);
    List<List<Long>> free = new ArrayList<>();
    job.ranks(
            numbers("0 1"),
            1,
            (comm, platform) -> {
              for (int round = 0; round < 3; round++) {
                Buffer buffer = comm.allocate(BYTES);
                noteFree(job, comm, free);
                Tasks.Task closer =
                    platform.tasks().start("closer", () -> closeSoon(buffer, platform));
                platform.tasks().sleep(comm.rank() * SECOND);
                comm.barrier();
                assertThat(closer.join(SECOND)).isTrue();
              }
            })
        .succeed();
    assertThat(free.get(2)).isEqualTo(free.get(1));
  }

  @Test
  void aSegmentThatTheThreadCannotUseChangesNothing() {
    new SimulatedJob("dgx-a100", 1)
        .process(
            backend -> {
              MemorySegment gone;
              try (Arena arena = Arena.ofShared()) {
                gone = arena.allocate(8);
              }
              try (LocalRanks ranks = backend.initAll(numbers("0 1"), OPTIONS);
                  Arena arena = Arena.ofConfined()) {
                MemorySegment confined = arena.allocate(8);
                var _ =
                    ranks.each(
                        comm -> {
                          try (Buffer buffer = comm.allocate(8)) {
                            for (MemorySegment segment : List.of(gone, confined)) {
                              assertRefused(() -> buffer.write(0, segment));
                              assertRefused(() -> buffer.read(0, segment));
                            }
                          }
                          comm.barrier();
                          return true;
                        });
              }
            })
        .succeed();
  }

  private static void assertRefused(Runnable call) {
    assertThatThrownBy(call::run)
        .isInstanceOfSatisfying(
            MusterException.class, e -> assertThat(e.code()).isEqualTo(Result.INVALID_ARGUMENT));
  }

  private static void noteFree(SimulatedJob job, Communicator comm, List<List<Long>> free) {
    if (comm.rank() == 0) {
      free.add(job.simulation.freeDeviceMemory());
    }
    comm.barrier();
  }

  private static void closeSoon(Buffer buffer, Platform platform) {
    try {
      platform.tasks().sleep(SECOND / 2);
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
    buffer.close();
  }
}
