package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.Result.INVALID_USAGE;
import static dev.muster.Result.REMOTE_ERROR;
import static dev.muster.Result.SYSTEM_ERROR;
import static dev.muster.Result.TIMEOUT;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.SECOND;
import static dev.muster.conformance.protocol.Checks.later;
import static dev.muster.conformance.protocol.Checks.refused;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.Streams;
import java.io.IOException;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.List;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One thread that enqueues for several ranks. */
class RankGroupTest {
  private final SimulatedJob job = new SimulatedJob("dgx-a100", 0);
  private final Meddler meddler = new Meddler(job);

  private void run(String devices, BiConsumer<LocalRanks, Platform> test) {
    job.process(
            backend -> {
              Options options = OPTIONS.bufferSize(4096);
              try (LocalRanks all =
                  devices.equals("cpus")
                      ? backend.initAll(2, options.cpu(true))
                      : backend.initAll(numbers(devices), options)) {
                test.accept(all, backend.platform());
              }
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"0 1", "0 0", "cpus"})
  void aGroupHoldsManyOperationsOnStreamsThatChange(String devices) {
    run(
        devices,
        (all, _) -> {
          List<Buffer> buffers = all.each(comm -> comm.allocate(4));
          List<Long> streams = all.each(Communicator::stream);
          buffers.forEach(buffer -> buffer.write(new float[] {1}));
          all.group(
              comm -> {
                Buffer buffer = buffers.get(comm.rank());
                for (int i = 0; i < 5; i++) {
                  comm.allReduce(
                      buffer,
                      buffer,
                      1,
                      FLOAT32,
                      SUM,
                      i % 2 == 0 ? streams.get(comm.rank()) : Streams.DEFAULT);
                }
              });
          buffers.forEach(buffer -> assertThat(buffer.readFloats(1)).containsExactly(32));
        });
  }

  @Test
  void aGroupMayBeLongerThanAStreamsQueue() {
    run(
        "0 1",
        (all, _) -> {
          List<Buffer> buffers = all.each(comm -> comm.allocate(8));
          List<Long> streams = all.each(Communicator::stream);
          buffers.getFirst().write(new float[] {7});
          all.group(
              comm -> {
                for (int i = 0; i < 140; i++) {
                  comm.broadcast(
                      buffers.get(comm.rank()),
                      buffers.get(comm.rank()),
                      1,
                      FLOAT32,
                      0,
                      streams.get(comm.rank()));
                }
              });
          assertThat(buffers.getLast().readFloats(1)).containsExactly(7);
        });
  }

  @Test
  void aGroupThatOneRankIsMissingFromTimesOutAndNamesIt() {
    run(
        "cpus",
        (all, _) -> {
          all.group(comm -> comm.allReduce(0, 0, 0, FLOAT32, SUM, 0));
          MusterException e =
              refused(
                  TIMEOUT,
                  () ->
                      all.group(
                          comm -> {
                            if (comm.rank() == 0) {
                              comm.allReduce(0, 0, 0, FLOAT32, SUM, 0);
                            }
                          }));
          assertThat(e.culprit()).hasValue(1);
          assertThat(job.simulation.nanoTime()).isBetween(10 * SECOND, 11 * SECOND);
        });
  }

  @Test
  void aGroupHasItsRanksToItselfUntilOneIsAborted() {
    run(
        "cpus",
        (all, platform) -> {
          later(
              platform,
              MILLI,
              () -> {
                refused(
                    INVALID_USAGE,
                    all.communicators().getLast()::barrier,
                    "another thread is in a call");
                all.communicators().getLast().abort();
              });
          refused(
              REMOTE_ERROR,
              () ->
                  all.group(
                      comm -> {
                        if (comm.rank() == 0) {
                          comm.allReduce(0, 0, 0, FLOAT32, SUM, 0);
                        }
                      }),
              "aborted");
        });
  }

  @Test
  void theNodesCallsCannotBeMadeInAGroup() {
    run(
        "cpus",
        (all, _) ->
            all.group(comm -> refused(INVALID_USAGE, comm.node()::barrier, "inside a group")));
  }

  @Test
  void eachGivesTheCulpritsOwnErrorAndStopsTheOthers() {
    run(
        "cpus",
        (all, _) -> {
          assertThatThrownBy(
                  () ->
                      all.each(
                          comm -> {
                            if (comm.rank() == 1) {
                              throw new IllegalStateException("mine");
                            }
                            comm.barrier();
                            return null;
                          }))
              .hasMessage("mine");
          assertThat(job.simulation.nanoTime()).isLessThan(SECOND);
        });
  }

  @Test
  void eachThrowsAnErrorAsItIs() {
    run(
        "cpus",
        (all, _) ->
            assertThatThrownBy(
                    () ->
                        all.each(
                            _ -> {
                              throw new StackOverflowError();
                            }))
                .isInstanceOf(StackOverflowError.class));
  }

  @Test
  void eachWrapsACheckedExceptionThatWasNotDeclared() {
    run(
        "cpus",
        (all, _) ->
            assertThatThrownBy(
                    () -> all.each(_ -> RankGroupTest.<RuntimeException>sneak(new IOException())))
                .isInstanceOf(UndeclaredThrowableException.class)
                .hasCauseInstanceOf(IOException.class));
  }

  @Test
  void eachFailsAllIfARankGetsNoThread() {
    run(
        "cpus",
        (all, _) -> {
          int[] started = {0};
          meddler.failIf(0, "tasks.start", Errno.EAGAIN, _ -> started[0]++ == 1);
          refused(
              SYSTEM_ERROR,
              () -> all.each(comm -> comm.allGather(new byte[0])),
              "starting a thread");
          assertThat(job.simulation.nanoTime()).isLessThan(SECOND);
        });
  }

  @Test
  void eachPassesAnInterruptOnAndKeepsIt() {
    run(
        "cpus",
        (all, platform) -> {
          Thread.currentThread().interrupt();
          List<Boolean> interrupted =
              all.each(
                  _ -> {
                    try {
                      platform.tasks().sleep(SECOND);
                      return false;
                    } catch (InterruptedException e) {
                      return true;
                    }
                  });
          assertThat(Thread.interrupted()).isTrue();
          assertThat(interrupted).containsExactly(true, true);
        });
  }

  @SuppressWarnings("unchecked")
  private static <E extends Exception> Object sneak(Exception e) throws E {
    throw (E) e;
  }

  @Test
  void aGroupThatFailsInOneCommunicatorBlamesNoBystanderInTheOther() {
    new SimulatedJob("dgx-a100", 1)
        .process(backend -> failInAGroup(backend, 0))
        .process(backend -> failInAGroup(backend, 1))
        .process(backend -> failInAGroup(backend, 2))
        .succeed();
  }

  /** Rank 2 waits in both for rank 0, which aborts the part, where it is rank 1. */
  private static void failInAGroup(Backend backend, int rank) throws InterruptedException {
    try (Communicator comm =
            backend.join(SimulatedJob.ID, rank, 3, SimulatedJob.OPTIONS.cpu(true));
        Communicator part = comm.split(0, (rank + 1) % 3)) {
      Runnable body =
          () -> {
            comm.receive(0, 0, DataType.INT8, 0, 0);
            part.receive(0, 0, DataType.INT8, 1, 0);
          };
      if (rank == 2) {
        assertThatThrownBy(() -> backend.group(List.of(comm, part), body))
            .hasMessageContaining("no more data");
      } else if (rank == 0) {
        backend.platform().tasks().sleep(100_000_000);
        part.abort("no more data");
      }
      backend.platform().tasks().sleep(200_000_000);
      assertThat(comm.failure().orElseThrow().culprit()).hasValue(2);
      assertThat(comm.failure().orElseThrow().detail())
          .contains("stopped in a group", "in communicator world/1.0", "no more data");
    }
  }
}
