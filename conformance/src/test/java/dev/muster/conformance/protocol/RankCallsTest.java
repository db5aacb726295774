package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.DataType.UINT8;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.Result.INVALID_ARGUMENT;
import static dev.muster.Result.INVALID_USAGE;
import static dev.muster.Result.RANK_MISMATCH;
import static dev.muster.Result.UNHANDLED_CUDA_ERROR;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.SECOND;
import static dev.muster.conformance.protocol.Checks.held;
import static dev.muster.conformance.protocol.Checks.log;
import static dev.muster.conformance.protocol.Checks.ranks;
import static dev.muster.conformance.protocol.Checks.refused;
import static dev.muster.conformance.protocol.Checks.said;
import static dev.muster.conformance.protocol.SimulatedJob.ID;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DebugLevel;
import dev.muster.Phase;
import dev.muster.Result;
import dev.muster.StreamOperations;
import dev.muster.Transfer;
import dev.muster.Window;
import dev.muster.harness.Layout;
import dev.muster.harness.Scenario;
import dev.muster.platform.CudaError;
import dev.muster.platform.Resource;
import dev.muster.sim.Report;
import dev.muster.sim.ScriptedPlugin;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How a communicator checks its calls, and what it says of itself. */
class RankCallsTest {
  private final SimulatedJob job = new SimulatedJob("dgx-a100", 0);
  private final Meddler meddler = new Meddler(job);

  @Test
  void thePhasesAddUpToTheJoin() {
    for (int rank = 0; rank < 2; rank++) {
      int index = rank;
      job.process(
          backend -> {
            backend.platform().tasks().sleep(SECOND + index * 100L * MILLI);
            long start = job.simulation.nanoTime();
            try (Communicator comm = backend.join(ID, index, 2, OPTIONS.cpu(true))) {
              assertThat(comm.phases())
                  .extracting(Phase::name)
                  .containsExactly("device", "rendezvous", "plan", "links");
              assertThat(comm.phases().stream().mapToLong(phase -> phase.time().toNanos()).sum())
                  .isCloseTo(job.simulation.nanoTime() - start, within(MILLI));
            }
          });
    }
    job.succeed();
  }

  @Test
  void theLogTellsTheDeviceTheRingAndEachLink() {
    Report report =
        job.ranks(
                numbers("3 1"),
                1,
                OPTIONS.debug(DebugLevel.INFO).peerAccess(false),
                Map.of(),
                (comm, _) -> assertThat(comm.isRingDirect()).isFalse())
            .succeed();
    assertThat(log(report))
        .contains("rank 0: device 3 has bus id", "buffer size 8388608, ring [", "ring-direct false")
        .containsPattern("rank 0: link to rank 1 is \\w+: peer access is switched off");
  }

  @ParameterizedTest
  @CsvSource({"driver.retainPrimaryContext, opening the device", "kernels.launchSteps, linking"})
  void aFailedJoinSaysHowFarItCame(String call, String step) {
    meddler.fail(0, call, CudaError.OUT_OF_MEMORY);
    ranks(job, "0 1", (_, _) -> {}).run();
    assertThat(said(job, 0)).contains(" while " + step + ":");
  }

  @ParameterizedTest
  @CsvSource({"streams.create, making a stream", "streams.isIdle, awaiting a stream"})
  void soDoesAFailedCall(String call, String step) {
    ranks(
            job,
            "0",
            (comm, _) -> {
              meddler.fail(0, call, CudaError.UNKNOWN, 1);
              refused(
                  UNHANDLED_CUDA_ERROR, () -> comm.await(comm.stream()), " while " + step + ":");
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"0", "-1"})
  void aFailedJobRefusesEveryCallBeforeItLooksAtTheArguments(String device) {
    ranks(
            job,
            device,
            (comm, _) -> {
              comm.abort();
              Stream.<ThrowingCallable>of(
                      comm::stream,
                      () -> comm.await(0),
                      comm::barrier,
                      () -> comm.allReduce(0, 0, -1, FLOAT32, SUM, 0),
                      () -> comm.send(0, -1, FLOAT32, 0, 0),
                      () -> comm.exchange(List.of(Transfer.send(0, 1, FLOAT32, 5)), 0))
                  .forEach(call -> refused(INVALID_USAGE, call, "the rank was aborted"));
            })
        .succeed();
  }

  @Test
  void countsAreCheckedToTheByte() {
    ranks(
            job,
            "-1 -1",
            (comm, _) -> {
              Buffer buffer = comm.allocate(64);
              long most = 1L << 48;
              refused(
                  Result.INVALID_DEVICE_POINTER,
                  () -> comm.allReduce(buffer, buffer, most / 4, FLOAT32, SUM, 0));
              refused(
                  INVALID_ARGUMENT,
                  () -> comm.allReduce(buffer, buffer, most / 4 + 1, FLOAT32, SUM, 0),
                  "the count is");
              refused(
                  Result.INVALID_DEVICE_POINTER,
                  () -> comm.allGather(buffer, buffer, most / 2, UINT8, 0));
              refused(
                  INVALID_ARGUMENT,
                  () -> comm.allGather(buffer, buffer, most / 2 + 1, UINT8, 0),
                  "the count is");
              refused(
                  INVALID_ARGUMENT,
                  () -> comm.reduceScatter(buffer, buffer, most / 2 + 1, UINT8, SUM, 0),
                  "the count is");
              refused(
                  Result.INVALID_RANK,
                  () -> comm.broadcast(buffer, buffer, 1, UINT8, 2, 0),
                  "from 0 to 1.");
            })
        .succeed();
  }

  @Test
  void rangesMustFitTheirBuffers() {
    ranks(
            job,
            "-1 -1",
            (comm, _) -> {
              long whole = comm.allocate(64).address();
              long small = comm.allocate(60).address();
              Result bad = Result.INVALID_DEVICE_POINTER;
              refused(
                  bad,
                  () -> comm.allGather(whole, small, 32, UINT8, 0),
                  "64 bytes at receive address");
              refused(
                  bad,
                  () -> comm.reduceScatter(small, whole, 32, UINT8, SUM, 0),
                  "64 bytes at send address");
              refused(bad, () -> comm.send(small + 8, 53, UINT8, 0, 0), "53 bytes at send address");
              refused(
                  bad,
                  () -> comm.receive(small + 8, 53, UINT8, 0, 0),
                  "53 bytes at receive address");
            })
        .succeed();
  }

  @Test
  void sendsMayOverlapEachOtherButNotAReceive() {
    ranks(
            job,
            "-1 -1",
            (comm, _) -> {
              long at = comm.allocate(64).address();
              int peer = 1 - comm.rank();
              Transfer send = Transfer.send(at, 8, UINT8, peer);
              Transfer over = Transfer.receive(at + 7, 8, UINT8, peer);
              refused(INVALID_ARGUMENT, () -> comm.exchange(List.of(send, over), 0), "overlaps");
              refused(INVALID_ARGUMENT, () -> comm.exchange(List.of(over, send), 0), "overlaps");
              refused(INVALID_ARGUMENT, () -> comm.exchange(List.of(over, over), 0), "overlaps");
              comm.exchange(
                  List.of(
                      send,
                      send,
                      Transfer.receive(at + 8, 8, UINT8, peer),
                      Transfer.receive(at + 16, 8, UINT8, peer)),
                  0);
            })
        .succeed();
  }

  @Test
  void anExchangeHasALimit() {
    ranks(
            job,
            "-1 -1",
            (comm, _) -> {
              Transfer stray = Transfer.send(0, 0, UINT8, 7);
              int most = StreamOperations.MAX_TRANSFERS;
              refused(
                  INVALID_ARGUMENT,
                  () -> comm.exchange(Collections.nCopies(most + 1, stray), 0),
                  "the limit is " + most);
              refused(
                  Result.INVALID_RANK, () -> comm.exchange(Collections.nCopies(most, stray), 0));
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCallThatComesAgainIsNeitherCheckedNorBuiltAgain(boolean transfer) {
    List<Object> launched = new ArrayList<>();
    meddler.replace(
        0,
        "kernels.launchSteps",
        (original, given) -> {
          launched.add(given[1]);
          return original.call(given);
        });
    ranks(
            job,
            "0",
            (comm, _) -> {
              Buffer from = comm.allocate(8);
              Buffer to = comm.allocate(8);
              int ranges = meddler.count(0, "deviceMemory.range");
              for (int i = 0; i < 2; i++) {
                if (transfer) {
                  comm.exchange(
                      List.of(Transfer.send(from, 8, UINT8, 0), Transfer.receive(to, 8, UINT8, 0)),
                      0);
                } else {
                  comm.allReduce(from, to, 2, FLOAT32, SUM, 0);
                }
              }
              comm.await(0);
              assertThat(launched.getLast()).isSameAs(launched.get(launched.size() - 2));
              assertThat(meddler.count(0, "deviceMemory.range")).isEqualTo(ranges);
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"0 1", "-1 -1"})
  void aBufferStartsAsZerosAndIsReachedAtAnOffset(String devices) {
    ranks(
            job,
            devices,
            (comm, _) -> {
              Buffer buffer = comm.allocate(12);
              buffer.write(4, MemorySegment.ofArray(new float[] {5}));
              assertThat(buffer.readFloats(3)).containsExactly(0, 5, 0);
              Buffer kept = comm.allocate(4);
              buffer.close();
              refused(INVALID_USAGE, buffer::address, "the buffer is closed");
              comm.barrier();
              comm.close();
              refused(INVALID_USAGE, kept::address, "its communicator is closed");
              comm.abort();
              assertThat(comm.failure()).isEmpty();
            })
        .succeed();
  }

  @Test
  void aBufferThatOneRankCannotMapStillWorks() {
    int count = 40_000;
    job.ranks(
            numbers("0 1 2"),
            1,
            OPTIONS.cuMem(false),
            Map.of(),
            (comm, _) -> {
              comm.barrier();
              long before = held(job, comm.rank(), Resource.IPC_MAPPING);
              comm.allocate(4);
              assertThat(held(job, comm.rank(), Resource.IPC_MAPPING)).isEqualTo(before + 2);
              comm.barrier();
              if (comm.rank() == 1) {
                meddler.fail(1, "deviceMemory.openIpc", CudaError.MAP_FAILED, 1);
              }
              Buffer buffer = comm.allocate(4L * count);
              assertThat(held(job, comm.rank(), Resource.IPC_MAPPING))
                  .isEqualTo(before + (comm.rank() == 1 ? 3 : 4));
              buffer.write(new float[] {comm.rank() + 1});
              comm.allReduce(buffer, buffer, count, FLOAT32, SUM, comm.stream());
              assertThat(buffer.readFloats(1)).containsExactly(6);
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"-1 -1", "0 1"})
  void ranksMayPassDifferentBuffersAndPlaces(String devices) {
    int count = 40_000;
    ranks(
            job,
            devices,
            (comm, _) -> {
              List<Buffer> buffers =
                  List.of(comm.allocate(4L * count), comm.allocate(4L * (count + 1)));
              Buffer own = buffers.get(comm.rank());
              float[] values = new float[count + comm.rank()];
              Arrays.fill(values, comm.rank(), values.length, comm.rank() + 1);
              own.write(values);
              long at = own.address() + 4L * comm.rank();
              comm.allReduce(at, at, count, FLOAT32, SUM, comm.stream());
              Arrays.fill(values, comm.rank(), values.length, 3);
              assertThat(own.readFloats(values.length)).isEqualTo(values);
            })
        .succeed();
  }

  @Test
  void aClosedBufferIsFreedOnlyAfterTheWorkThatUsesIt() {
    ranks(
            job,
            "0 1",
            (comm, platform) -> {
              Buffer buffer = comm.allocate(4);
              platform.tasks().sleep(comm.rank() * 10L * MILLI);
              comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, comm.stream());
              buffer.close();
              meddler.replace(
                  comm.rank(),
                  "cuMem.unmap",
                  (original, given) -> {
                    assertThat(job.simulation.nanoTime()).isGreaterThan(10 * MILLI);
                    return original.call(given);
                  });
              comm.allocate(4);
            })
        .succeed();
  }

  @Test
  void aCallIsCheckedAnewOnceItsWindowHasClosed() {
    ranks(
            job,
            "-1",
            (comm, _) -> {
              Window window = comm.node().createWindow(8);
              long at = window.address(0).orElseThrow();
              comm.allReduce(at, at, 2, FLOAT32, SUM, 0);
              window.close();
              refused(
                  Result.INVALID_DEVICE_POINTER, () -> comm.allReduce(at, at, 2, FLOAT32, SUM, 0));
            })
        .succeed();
  }

  @Test
  void nodesThatAllocateDifferentSizesDisagree() {
    assertThat(ClusterJob.spread(2, 0, (comm, _) -> comm.allocate(8 + comm.rank())).job.stories())
        .containsOnly("RANK_MISMATCH");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void nodesThatChoseDifferentNetworksDisagreeAsTheyJoin(int odd) {
    Scenario scenario =
        Scenario.of(rank -> rank.join().close())
            .machine(
                Machine.preset("no-gpu")
                    .withProcess(odd, setup -> setup.withVariable("NCCL_NET", "Socket")))
            .layout(Layout.processes(3).onHosts(3))
            .cpuRanks()
            .plugin(ScriptedPlugin.version(6));
    assertThatRun(scenario.run())
        .endedCleanly()
        .failedWith(RANK_MISMATCH, 0, 1, 2)
        .said("the built-in network Socket");
  }

  @ParameterizedTest
  @CsvSource({"true,the network is forced", "false,''"})
  void aNetworkLinkSaysIfItWasForced(boolean forced, String reason) {
    var cluster = new ClusterJob(2, 0);
    for (int rank = 0; rank < 2; rank++) {
      cluster.process(
          rank,
          ClusterJob.join(
              rank,
              2,
              ClusterJob.ROOTED.cpu(true).forceNetwork(forced),
              (comm, _) -> {
                comm.allReduce(0, 0, 0, FLOAT32, SUM, 0);
                assertThat(comm.links().getLast().reason()).isEqualTo(reason);
              }));
    }
    cluster.job.succeed();
  }
}
