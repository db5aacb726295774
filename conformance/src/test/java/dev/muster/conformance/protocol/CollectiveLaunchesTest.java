package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.DataType.INT64;
import static dev.muster.DataType.UINT8;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.SECOND;
import static dev.muster.conformance.protocol.Checks.ranks;
import static dev.muster.conformance.protocol.Checks.said;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.Transfer;
import dev.muster.platform.Driver;
import dev.muster.platform.Platform;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import dev.muster.platform.Streams;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a collective asks of the GPU: which kernels, how they wait, and what they move. */
class CollectiveLaunchesTest {
  private final List<StepList> launches = new ArrayList<>();
  private SimulatedJob job;
  private Meddler meddler;
  private int holds;

  private void on(Machine machine) {
    job = new SimulatedJob(machine, 0);
    meddler = new Meddler(job);
  }

  /** Runs a call on every rank, and notes what rank 0 launches for it. */
  private void watch(
      String devices,
      int perProcess,
      Map<String, String> environment,
      long bytes,
      BiConsumer<Communicator, Buffer> call) {
    if (job == null) {
      on(Machine.preset("dgx-a100"));
    }
    job.ranks(
            numbers(devices),
            perProcess,
            OPTIONS,
            environment,
            (comm, _) -> {
              Buffer buffer = comm.allocate(bytes);
              long stream = comm.stream();
              if (comm.rank() == 0) {
                meddler.replace(
                    0,
                    "kernels.launchSteps",
                    (original, given) -> {
                      if ((long) given[2] == stream) {
                        launches.add((StepList) given[1]);
                      }
                      return original.call(given);
                    });
                meddler.replace(
                    0,
                    "streams.waitUntilNonZero",
                    (original, given) -> {
                      holds += (long) given[0] == stream ? 1 : 0;
                      return original.call(given);
                    });
              }
              call.accept(comm, buffer);
              comm.await(stream);
            })
        .succeed();
  }

  private void allReduce(
      String devices, int perProcess, Map<String, String> environment, int bytes) {
    watch(
        devices,
        perProcess,
        environment,
        bytes,
        (comm, buffer) -> comm.allReduce(buffer, buffer, bytes / 8, INT64, SUM, comm.stream()));
  }

  private <T> List<T> steps(Class<T> type) {
    return launches.stream()
        .flatMap(list -> list.steps().stream())
        .filter(type::isInstance)
        .map(type::cast)
        .toList();
  }

  @ParameterizedTest
  @CsvSource({
    "0 1, 1, 8, true",
    "0 1, 2, 8, true",
    "0 0, 2, 8, true",
    "0 0, 1, 8, false",
    "0 0, 2, 1, false"
  })
  void aKernelSpinsOnlyForOneThatCanRunBesideIt(
      String devices, int perProcess, String queues, boolean spins) {
    allReduce(devices, perProcess, Map.of("CUDA_DEVICE_MAX_CONNECTIONS", queues), 64);
    assertThat(launches).hasSize(spins ? 1 : 2);
    assertThat(holds).isEqualTo(spins ? 0 : 1);
  }

  @ParameterizedTest
  @CsvSource({"0 1, 1, 0", "0 1, 2, 0", "0 0, 2, 1", "0 0, 1, 1"})
  void transfersSpinOnlyOnSeparateGpus(String devices, int perProcess, int leastHolds) {
    watch(
        devices,
        perProcess,
        Map.of(),
        16,
        (comm, buffer) ->
            comm.exchange(
                List.of(
                    Transfer.send(buffer, 8, UINT8, 1 - comm.rank()),
                    Transfer.receive(buffer.address() + 8, 8, UINT8, 1 - comm.rank())),
                comm.stream()));
    assertThat(Math.min(holds, 1)).isEqualTo(leastHolds);
  }

  @ParameterizedTest
  @CsvSource({"0 1, 16384, true", "0 1, 16392, false", "0 1 2, 8192, true", "0 1 2, 8200, false"})
  void aSmallCallIsCopiedToSaveABarrierAndALargeOneIsNot(
      String devices, int bytes, boolean copied) {
    allReduce(devices, 1, Map.of(), bytes);
    assertThat(steps(Step.Wait.class)).hasSize(copied ? 1 : 2);
    assertThat(steps(Step.Copy.class).isEmpty()).isEqualTo(!copied);
  }

  @ParameterizedTest
  @CsvSource({"16384, 2", "16385, 1"})
  void aLargeTransferIsReadWhereItLies(int bytes, int copies) {
    watch(
        "0 1",
        1,
        Map.of(),
        2L * bytes,
        (comm, buffer) ->
            comm.exchange(
                List.of(
                    Transfer.send(buffer, bytes, UINT8, 1 - comm.rank()),
                    Transfer.receive(buffer.address() + bytes, bytes, UINT8, 1 - comm.rank())),
                comm.stream()));
    assertThat(steps(Step.Copy.class)).hasSize(copies);
  }

  @ParameterizedTest
  @CsvSource({
    "0 1, 1, 16384, 2, 1",
    "0 1, 1, 262144, 4, 1",
    "0 0, 2, 262144, 2, 1",
    "0 1, 1, 1048576, 16, 2"
  })
  void aGridFitsItsDataAndOnlyASmallOneSpins(
      String devices, int perProcess, int bytes, int blocks, int kernels) {
    on(Machine.preset("dgx-a100").withEveryGpu(gpu -> gpu.withMultiprocessors(4)));
    allReduce(devices, perProcess, Map.of(), bytes);
    assertThat(launches.stream().mapToInt(StepList::blocks).max()).hasValue(blocks);
    assertThat(launches).hasSize(kernels);
  }

  @Test
  void nothingIsLaunchedForNoBytes() {
    allReduce("0 1 2", 1, Map.of(), 0);
    assertThat(steps(Step.Move.class)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"0 1, 1, 64", "0 0, 1, 64", "0 0, 2, 64", "0 1, 1, 32768", "0 0, 1, 32768"})
  void aGraphMayBeReplayedBetweenOtherCalls(String devices, int perProcess, int bytes) {
    on(Machine.preset("dgx-a100"));
    job.ranks(
            numbers(devices),
            perProcess,
            (comm, platform) -> {
              Buffer buffer = comm.allocate(bytes);
              long stream = comm.stream();
              buffer.write(new float[] {1});
              Driver driver = platform.driver();
              int device = comm.device().orElseThrow();
              driver.setCurrentContext(driver.retainPrimaryContext(device));
              Runnable twice =
                  () -> comm.allReduce(buffer, buffer, bytes / 4, FLOAT32, SUM, stream);
              twice.run();
              platform.streams().beginCapture(stream);
              twice.run();
              long graph = platform.streams().endCapture(stream);
              for (int i = 0; i < 3; i++) {
                platform.streams().replay(graph, stream);
                platform.streams().replay(graph, stream);
                comm.await(stream);
                twice.run();
              }
              comm.await(stream);
              assertThat(buffer.readFloats(1)).containsExactly(1024);
              platform.streams().destroyGraph(graph);
              driver.releasePrimaryContext(device);
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aGraphOpensAndClosesWithBarriersOfItsOwn(boolean transfer) {
    on(Machine.preset("dgx-a100"));
    watch(
        "0 1",
        1,
        Map.of(),
        16,
        (comm, buffer) -> {
          Platform platform = job.simulation.processes().get(comm.rank()).platform();
          Runnable call =
              transfer
                  ? () ->
                      comm.exchange(
                          List.of(
                              Transfer.send(buffer, 8, UINT8, 1 - comm.rank()),
                              Transfer.receive(buffer.address() + 8, 8, UINT8, 1 - comm.rank())),
                          comm.stream())
                  : () -> comm.allReduce(buffer, buffer, 1, INT64, SUM, comm.stream());
          call.run();
          call.run();
          platform.driver().setCurrentContext(platform.driver().retainPrimaryContext(comm.rank()));
          platform.streams().beginCapture(comm.stream());
          call.run();
          platform.streams().destroyGraph(platform.streams().endCapture(comm.stream()));
          platform.driver().releasePrimaryContext(comm.rank());
        });
    List<Step> captured = launches.removeLast().steps();
    List<Step.Wait> ordinary = steps(Step.Wait.class);
    List<Step> waits = captured.stream().filter(Step.Wait.class::isInstance).toList();
    assertThat(waits).hasSize(ordinary.size() / 2 + 2).doesNotHaveDuplicates();
    assertThat(ordinary).doesNotContain((Step.Wait) waits.getFirst(), (Step.Wait) waits.getLast());
  }

  @Test
  void aCallOnAnotherStreamWaitsForTheLastOneAndOneOnTheSameDoesNot() {
    on(Machine.preset("dgx-a100"));
    job.ranks(
            numbers("0 1"),
            1,
            (comm, platform) -> {
              Buffer buffer = comm.allocate(4);
              long stream = comm.stream();
              platform.tasks().sleep(comm.rank() * SECOND);
              comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, stream);
              comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, stream);
              assertThat(job.simulation.nanoTime() < SECOND).isEqualTo(comm.rank() == 0);
              comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, Streams.DEFAULT);
              assertThat(job.simulation.nanoTime()).isGreaterThan(SECOND);
              comm.await(Streams.DEFAULT);
            })
        .succeed();
  }

  @Test
  void aRankRunsOnlySoFarAheadOfItsPeer() {
    on(Machine.preset("dgx-a100"));
    job.ranks(
            numbers("0 1"),
            1,
            (comm, platform) -> {
              platform.tasks().sleep(comm.rank() * SECOND);
              for (int i = 0; i < 135; i++) {
                comm.allReduce(0, 0, 0, FLOAT32, SUM, comm.stream());
                assertThat(comm.rank() == 1 || (job.simulation.nanoTime() < SECOND) == (i <= 128))
                    .isTrue();
              }
              comm.await(comm.stream());
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"read", "await"})
  void workThatAFailureCutShortIsNotPassedOffAsDone(String call) {
    on(Machine.preset("dgx-a100"));
    job.ranks(
        numbers("0 1"),
        1,
        (comm, platform) -> {
          Buffer buffer = comm.allocate(4);
          if (comm.rank() == 1) {
            platform.tasks().sleep(10 * MILLI);
            comm.abort();
            return;
          }
          comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, comm.stream());
          if (call.equals("read")) {
            buffer.readFloats(1);
          } else {
            comm.await(comm.stream());
          }
        });
    assertThat(job.stories()).containsExactly("REMOTE_ERROR@1", "SUCCESS");
  }

  @ParameterizedTest
  @ValueSource(strings = {"0 1", "0 0", "-1 -1"})
  void aTransferToARankThatHasLeftFailsAtOnce(String devices) {
    on(Machine.preset("dgx-a100"));
    ranks(
        job,
        devices,
        (comm, platform) -> {
          if (comm.rank() == 0) {
            platform.tasks().sleep(10 * MILLI);
            comm.send(0, 0, UINT8, 1, comm.stream());
            comm.await(comm.stream());
          }
        });
    assertThat(job.stories()).containsExactly("REMOTE_ERROR@1", "SUCCESS");
    assertThat(said(job, 0)).contains("without the matching send or receive");
  }

  @Test
  void aReceiveFollowsASenderThatMovesAboutItsBuffers() {
    on(Machine.preset("dgx-a100"));
    int count = 8192;
    ranks(
            job,
            "-1 -1",
            (comm, _) -> {
              List<Buffer> buffers = List.of(comm.allocate(8L * count), comm.allocate(8L * count));
              for (int round = 0; round < 8; round++) {
                Buffer buffer = buffers.get(comm.rank() == 0 ? round % 2 : 0);
                long offset = round / 2 % 2 * 4L * count;
                if (comm.rank() == 0) {
                  buffer.write(offset, MemorySegment.ofArray(new float[] {round}));
                  comm.send(buffer.address() + offset, count, FLOAT32, 1, 0);
                } else {
                  comm.receive(buffer, count, FLOAT32, 0, 0);
                  assertThat(buffer.readFloats(1)).containsExactly(round);
                }
              }
            })
        .succeed();
  }

  @Test
  void ranksThatPassDifferentPlacesOfOneBufferDisagree() {
    on(Machine.preset("dgx-a100"));
    ranks(
        job,
        "-1 -1",
        (comm, _) -> {
          long at = comm.allocate(64 << 10).address() + 16L * comm.rank();
          comm.allReduce(at, at, 8192, FLOAT32, SUM, 0);
        });
    assertThat(job.stories()).containsOnly("RANK_MISMATCH");
  }

  @Test
  void ranksOfOneContextLaunchOneAfterAnother() {
    on(Machine.preset("dgx-a100"));
    List<Long> pauses = new ArrayList<>();
    job.ranks(
            numbers("0 0 0"),
            3,
            (comm, _) -> {
              long stream = comm.stream();
              comm.barrier();
              meddler.replace(
                  0,
                  "tasks.sleep",
                  (original, given) -> {
                    pauses.add((long) given[0]);
                    return original.call(given);
                  });
              comm.allReduce(0, 0, 0, FLOAT32, SUM, stream);
              comm.await(stream);
            })
        .succeed();
    assertThat(pauses)
        .filteredOn(nanos -> nanos > 0 && nanos < 5000)
        .hasSize(2)
        .doesNotHaveDuplicates();
  }
}
