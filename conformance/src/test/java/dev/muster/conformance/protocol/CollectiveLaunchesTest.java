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
import dev.muster.platform.StepList;
import dev.muster.platform.Streams;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a collective asks of the GPU: which kernels, and how they wait. */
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

  @ParameterizedTest
  @CsvSource({
    "0 1, 1, 8, the kernel",
    "0 1, 2, 8, the kernel",
    "0 0, 2, 8, the kernel",
    "0 0, 1, 8, the stream",
    "0 0, 2, 1, the host"
  })
  void aKernelSpinsOnlyForOneThatCanRunBesideIt(
      String devices, int perProcess, String queues, String waiter) {
    allReduce(devices, perProcess, Map.of("CUDA_DEVICE_MAX_CONNECTIONS", queues), 64);
    assertThat(waiter()).isEqualTo(waiter);
  }

  @ParameterizedTest
  @CsvSource({
    "0 1, 1, 8, the kernel",
    "0 1, 2, 8, the kernel",
    "0 0, 2, 8, the kernel",
    "0 0, 1, 8, the stream",
    "0 0, 2, 1, the host"
  })
  void soDoesThatOfAnExchange(String devices, int perProcess, String queues, String waiter) {
    watch(
        devices,
        perProcess,
        Map.of("CUDA_DEVICE_MAX_CONNECTIONS", queues),
        16,
        (comm, buffer) ->
            comm.exchange(
                List.of(
                    Transfer.send(buffer, 8, UINT8, 1 - comm.rank()),
                    Transfer.receive(buffer.address() + 8, 8, UINT8, 1 - comm.rank())),
                comm.stream()));
    assertThat(waiter()).isEqualTo(waiter);
  }

  /** What waits for the peer in the launches that were watched. */
  private String waiter() {
    if (!launches.getFirst().yields()) {
      assertThat(launches).hasSize(1);
      assertThat(holds).isZero();
      return "the kernel";
    } else if (holds > 0) {
      assertThat(holds).isEqualTo(launches.size() - 1);
      return "the stream";
    }
    assertThat(launches).allMatch(StepList::yields);
    return "the host";
  }

  @ParameterizedTest
  @CsvSource({"0 1, 1, 64, 1", "0 1, 1, 1048576, 6", "0 0, 2, 1048576, 2"})
  void aGridFitsItsDataAndItsShareOfTheGpu(String devices, int perProcess, int bytes, int blocks) {
    on(Machine.preset("dgx-a100").withEveryGpu(gpu -> gpu.withMultiprocessors(6)));
    allReduce(devices, perProcess, Map.of(), bytes);
    assertThat(launches).map(StepList::blocks).containsExactly(blocks);
  }

  @ParameterizedTest
  @CsvSource({"0 1, 1, 64", "0 0, 1, 64", "0 0, 2, 64", "0 1, 1, 262144", "0 0, 1, 262144"})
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

  @Test
  void callsRunInOrderWhateverTheirStreamsAndNoneWaitsOnTheHost() {
    on(Machine.preset("dgx-a100"));
    job.ranks(
            numbers("0 1"),
            1,
            (comm, platform) -> {
              Buffer buffer = comm.allocate(4);
              long stream = comm.stream();
              buffer.write(new float[] {1});
              platform.tasks().sleep(comm.rank() * SECOND);
              comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, stream);
              comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, Streams.DEFAULT);
              comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, stream);
              assertThat(job.simulation.nanoTime() < SECOND).isEqualTo(comm.rank() == 0);
              assertThat(buffer.readFloats(1)).containsExactly(8);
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
              for (int i = 0; i < 410; i++) {
                comm.allReduce(0, 0, 0, FLOAT32, SUM, comm.stream());
                assertThat(comm.rank() == 1 || (job.simulation.nanoTime() < SECOND) == (i <= 400))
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
}
