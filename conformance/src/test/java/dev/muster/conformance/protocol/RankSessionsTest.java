package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.Result.CUDA_MALLOC_FAILED;
import static dev.muster.Result.INVALID_USAGE;
import static dev.muster.Result.SYSTEM_ERROR;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.SECOND;
import static dev.muster.conformance.protocol.Checks.held;
import static dev.muster.conformance.protocol.Checks.later;
import static dev.muster.conformance.protocol.Checks.ranks;
import static dev.muster.conformance.protocol.Checks.refused;
import static dev.muster.conformance.protocol.Checks.said;
import static dev.muster.conformance.protocol.SimulatedJob.ID;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.PendingJoin;
import dev.muster.platform.CudaError;
import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Resource;
import dev.muster.sim.Report;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Closing: what it waits for, what it gives up on, and what it reports. */
class RankSessionsTest {
  private static final Options CPU = OPTIONS.cpu(true).bufferSize(4096);

  private final SimulatedJob job = new SimulatedJob("dgx-a100", 0);
  private final Meddler meddler = new Meddler(job);

  /** The release is made, but said to have failed. */
  private void refuseOnce(int process, String call) {
    meddler.replace(
        process,
        call,
        (original, given) -> {
          original.call(given);
          meddler.restore(process, call);
          throw new PlatformException(call, Errno.EIO);
        });
  }

  @ParameterizedTest
  @CsvSource({"300,SUCCESS", "3000,REMOTE_ERROR@0"})
  void closeGivesEnqueuedWorkASecond(int lateMillis, String peersStory) {
    ranks(
        job,
        "0 1",
        (comm, platform) -> {
          Buffer buffer = comm.allocate(4);
          platform.tasks().sleep(MILLI * lateMillis * comm.rank());
          comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, comm.stream());
          if (comm.rank() == 1) {
            comm.await(comm.stream());
          }
        });
    assertThat(job.stories()).containsExactly("SUCCESS", peersStory);
    if (!peersStory.equals("SUCCESS")) {
      assertThat(said(job, 1)).contains("closed with a collective still enqueued");
    }
  }

  @Test
  void aRefusedReleaseIsThrownByTheFirstCloseOnly() {
    job.process(
            backend -> {
              Communicator comm = backend.join(ID, 0, 1, CPU);
              refuseOnce(0, "memory.unmap");
              refused(SYSTEM_ERROR, comm::close, "while closing", "memory.unmap failed");
              comm.close();
            })
        .succeed();
  }

  @Test
  void theBackendClosesWhatIsOpenAndReportsForIt() {
    job.process(
            backend -> {
              Communicator comm = backend.join(ID, 0, 1, CPU);
              assertThat(backend.awaitReleased(Duration.ZERO)).isTrue();
              refuseOnce(0, "memory.unmap");
              refused(SYSTEM_ERROR, backend::close, "memory.unmap failed");
              refused(INVALID_USAGE, comm::barrier, "the communicator is closed");
              refused(INVALID_USAGE, () -> backend.join(ID, 0, 1, CPU), "the backend is closed");
              refused(
                  INVALID_USAGE, () -> backend.startJoin(ID, 0, 1, CPU), "the backend is closed");
            })
        .succeed();
  }

  @Test
  void localRanksReportTheirRefusalsToo() {
    job.process(
            backend -> {
              LocalRanks all = backend.initAll(2, CPU);
              refuseOnce(0, "memory.unmap");
              refused(SYSTEM_ERROR, all::close, "memory.unmap failed");
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aFailedJoinCarriesWhatItsCleanUpWasRefused(boolean initAll) {
    job.process(
            backend -> {
              meddler.fail(0, "deviceMemory.allocate", CudaError.OUT_OF_MEMORY);
              refuseOnce(0, "memory.unmap");
              MusterException e =
                  refused(
                      CUDA_MALLOC_FAILED,
                      () -> {
                        if (initAll) {
                          backend.initAll(1, OPTIONS);
                        } else {
                          backend.join(ID, 0, 1, OPTIONS.device(0));
                        }
                      });
              assertThat(e.getSuppressed())
                  .singleElement()
                  .asString()
                  .contains("memory.unmap failed");
            })
        .succeed();
  }

  @Test
  void aRankThatGetsNoThreadIsTakenDownByItsCaller() {
    job.process(
            backend -> {
              meddler.fail(0, "tasks.start", Errno.EAGAIN);
              refused(SYSTEM_ERROR, () -> backend.join(ID, 0, 1, CPU), "limit on threads");
              assertThat(held(job, 0, Resource.DESCRIPTOR)).isZero();
              assertThat(job.simulation.nanoTime()).isLessThan(SECOND);
            })
        .succeed();
  }

  @Test
  void whatWasLentIsReleasedOnceThePeerHasClosed() {
    job.process(
        backend -> {
          backend.join(ID, 0, 2, OPTIONS.device(0)).close();
          assertThat(job.simulation.nanoTime()).isLessThan(500 * MILLI);
          assertThat(backend.awaitReleased(Duration.ofMillis(100))).isFalse();
          assertThat(backend.awaitReleased(Duration.ofSeconds(2))).isTrue();
          assertThat(held(job, 0, Resource.CUMEM_MAPPING)).isZero();
          assertThat(held(job, 0, Resource.CONTEXT)).as("kept for the next job").isPositive();
        });
    job.process(
        ClusterJob.join(1, 2, OPTIONS.device(1), (_, platform) -> platform.tasks().sleep(SECOND)));
    job.succeed();
  }

  @Test
  void closingTheBackendCallsOffAPendingJoin() {
    job.process(
            backend -> {
              PendingJoin pending = backend.startJoin(ID, 0, 2, CPU);
              backend.platform().tasks().sleep(10 * MILLI);
              assertThat(pending.isDone()).isFalse();
              backend.close();
              assertThat(pending.isDone()).isTrue();
              assertThat(held(job, 0, Resource.TASK)).isZero();
              refused(INVALID_USAGE, pending::await);
            })
        .succeed();
  }

  @Test
  void aParentClosesAtOnceWhileItsChildUsesItsLinks() {
    ranks(
            job,
            "-1 -1",
            (comm, _) -> {
              try (Communicator child = comm.split(0, 0)) {
                comm.close();
                assertThat(job.simulation.nanoTime()).isLessThan(SECOND);
                child.barrier();
              }
            })
        .succeed();
  }

  @Test
  void closeStopsWaitingForAGpuThatIsLost() {
    Report report =
        ranks(
                job,
                "0 1",
                (comm, platform) -> {
                  Buffer buffer = comm.allocate(4);
                  if (comm.rank() == 0) {
                    comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, comm.stream());
                    job.simulation.loseGpu(0);
                  } else {
                    platform.tasks().sleep(2 * SECOND);
                  }
                })
            .simulation
            .run();
    assertThat(report.hang()).isEmpty();
    // The enqueued collective gets a second, and close would wait five for the releases.
    assertThat(job.endings.getFirst().at().toSeconds()).isOne();
  }

  @ParameterizedTest
  @CsvSource({"0 0 0, 1", "0 0 1, 1", "0 0 1, 2"})
  void aRankThatFailsInASplitIsNamedAtOnceByItsOldNumber(String colours, int culprit) {
    ranks(
        job,
        "-1 -1 -1",
        (comm, _) -> {
          if (comm.rank() == culprit) {
            meddler.fail(culprit, "descriptors.createEventFd", Errno.EMFILE);
          }
          try (Communicator child = comm.split(numbers(colours).get(comm.rank()), -comm.rank())) {
            child.barrier();
          }
          comm.barrier();
        });
    assertThat(job.stories()).containsOnly("SYSTEM_ERROR@" + culprit, "REMOTE_ERROR@" + culprit);
    assertThat(job.endings).allMatch(ending -> ending.at().toMillis() < 1400);
  }

  @Test
  void aPartThatIsStillMeetingIsCalledOffWhenAnotherFails() {
    meddler.delay(1, "descriptors.createEventFd", Duration.ofSeconds(3));
    ranks(
        job,
        "-1 -1 -1",
        (comm, platform) -> {
          long start = job.simulation.nanoTime();
          if (comm.rank() == 2) {
            later(platform, 100 * MILLI, comm::abort);
          }
          try (Communicator _ = comm.split(comm.rank() / 2, 0)) {
            comm.barrier();
          } finally {
            assertThat(comm.rank() == 1 || job.simulation.nanoTime() - start < 2 * SECOND).isTrue();
          }
        });
    assertThat(job.stories())
        .containsExactly("REMOTE_ERROR@2", "REMOTE_ERROR@2", "INVALID_USAGE@2");
  }
}
