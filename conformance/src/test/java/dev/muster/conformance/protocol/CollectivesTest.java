package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.Transfer;
import dev.muster.conformance.rules.OperationBatch;
import dev.muster.platform.Loop;
import dev.muster.platform.Platform;
import dev.muster.platform.StepList;
import dev.muster.platform.Tasks;
import dev.muster.sim.Violation;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every algorithm, on the simulator, which also looks for races and deadlock. */
class CollectivesTest {
  private static final List<ReduceOp> AVERAGE = List.of(ReduceOp.AVERAGE);

  @ParameterizedTest
  @EnumSource
  void everyReductionOfATypeIsRightInOneRoundAndInSeveral(DataType type) {
    List<ReduceOp> ops = List.of(ReduceOp.values());
    passes("dgx-a100", "0 1 2", 3, 2 << 20, OperationBatch.of(type, ops, 3, 0, 100, 1));
    passes("dgx-a100", "-1 -1 -1", 3, 600, OperationBatch.of(type, ops, 3, 200, 300, 2));
    passes("rtx4090-2", "0 1 0", 3, 1200, OperationBatch.of(type, ops, 3, 250, 300, 3));
  }

  @ParameterizedTest
  @CsvSource({
    "dgx-a100, 0, 1, 600",
    "dgx-a100, 0 1, 1, 300",
    "dgx-a100, 0 1 2 3, 4, 600",
    "dgx-a100, 0 0 0, 3, 600",
    "dgx-a100, 0 0 0, 1, 600",
    "dgx-a100, 0 1 0 1, 2, 600",
    "dgx1-v100, 7 1 4 0 5, 1, 1500",
    "rtx4090-2, 0 1 0, 3, 1",
    "rtx4090-2, -1 0 0 -1, 4, 1000",
    "rtx4090-2, -1 -1 -1, 1, 600"
  })
  void everyOperationIsRightOverSeveralRounds(
      String machine, String devices, int perProcess, long bufferSize) {
    int ranks = numbers(devices).size();
    for (int seed = 0; seed < 2; seed++) {
      OperationBatch batch = OperationBatch.of(DataType.FLOAT16, AVERAGE, ranks, 300, 500, seed);
      passes(machine, devices, perProcess, bufferSize, batch);
      new SimulatedJob(machine, seed)
          .ranks(
              numbers(devices),
              perProcess,
              OPTIONS.bufferSize(bufferSize),
              Map.of(),
              (comm, platform) -> inHostMemory(comm, platform, batch))
          .succeed();
    }
  }

  /** Each rank leaves out its last wait, for the peers that are at work in its memory. */
  @Test
  void theSimulatorFindsTheRaceInAnAlgorithmThatDoesNotWait() {
    int count = 140_000;
    SimulatedJob job = new SimulatedJob("dgx-a100", 1);
    new Meddler(job)
        .replace(
            Meddler.ALL,
            "kernels.launchSteps",
            (original, given) -> {
              given[1] = withoutWaitingForPeers((StepList) given[1]);
              return original.call(given);
            });
    job.ranks(
        numbers("0 1 2"),
        1,
        (comm, _) -> {
          Buffer buffer = comm.allocate(4L * count);
          Buffer copy = comm.allocate(4L * count);
          comm.allReduce(buffer, buffer, count, FLOAT32, SUM, comm.stream());
          comm.exchange(
              List.of(
                  Transfer.send(buffer, count, FLOAT32, comm.rank()),
                  Transfer.receive(copy, count, FLOAT32, comm.rank())),
              comm.stream());
          comm.await(comm.stream());
        });
    assertThat(job.simulation.run().violations())
        .extracting(Violation::kind)
        .containsOnly(Violation.Kind.DATA_RACE);
  }

  @Test
  void aRepeatedCallNoticesThatItsMemoryHasGone() {
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers("-1"),
            1,
            (comm, platform) -> {
              long foreign = platform.memory().mapAnonymous(64);
              Buffer buffer = comm.allocate(64);
              long own = buffer.address();
              comm.allReduce(foreign, foreign, 4, FLOAT32, SUM, 0);
              comm.allReduce(own, own, 4, FLOAT32, SUM, 0);
              platform.memory().unmap(foreign, 64);
              assertThat(codeOf(() -> comm.allReduce(foreign, foreign, 4, FLOAT32, SUM, 0)))
                  .isEqualTo(Result.INVALID_DEVICE_POINTER);
              buffer.close();
              assertThat(codeOf(() -> comm.allReduce(own, own, 4, FLOAT32, SUM, 0)))
                  .isEqualTo(Result.INVALID_DEVICE_POINTER);
            })
        .succeed();
  }

  @Test
  void moreDifferentCallsThanAreRememberedStayRight() {
    int calls = 6000;
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers("-1"),
            1,
            (comm, _) -> {
              Buffer buffer = comm.allocate(4L * (calls + 1));
              buffer.write(new float[] {7});
              for (long at = buffer.address(); at < buffer.address() + 4L * calls; at += 4) {
                comm.allReduce(at, at + 4, 1, FLOAT32, SUM, 0);
              }
              assertThat(buffer.readFloats(calls + 1)).containsOnly(7);
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"0 0 0", "0 1 2", "-1 -1 -1"})
  void aGroupEnqueuesAllOrNothing(String devices) {
    OperationBatch batch = OperationBatch.of(DataType.INT8, AVERAGE, 3, 0, 900, 1);
    new SimulatedJob("dgx-a100", 1)
        .process(
            backend -> {
              Options options = OPTIONS.bufferSize(1000);
              try (LocalRanks ranks =
                  devices.contains("-")
                      ? backend.initAll(3, options.cpu(true))
                      : backend.initAll(numbers(devices), options)) {
                List<Buffer> buffers = ranks.each(comm -> batch.allocate(comm));
                Consumer<Communicator> body =
                    comm -> batch.enqueue(comm, buffers.get(comm.rank()).address(), comm.stream());
                assertThat(codeOf(() -> ranks.group(body.andThen(comm -> comm.await(0)))))
                    .isEqualTo(Result.INVALID_USAGE);
                assertThat(codeOf(() -> ranks.group(_ -> ranks.group(body))))
                    .isEqualTo(Result.INVALID_USAGE);
                ranks.group(body);
                ranks.communicators().forEach(comm -> batch.check(comm, buffers.get(comm.rank())));
                Runnable disagree =
                    () -> {
                      ranks.group(
                          comm -> comm.broadcast(0, 0, 0, FLOAT32, comm.rank(), comm.stream()));
                      ranks.communicators().forEach(comm -> comm.await(comm.stream()));
                    };
                assertThat(codeOf(disagree)).isEqualTo(Result.RANK_MISMATCH);
              }
            })
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({
    "0 1 2, 3, 8, SUCCESS",
    "0 0 0, 1, 8, SUCCESS",
    "0 0 0, 3, 8, SUCCESS",
    "0 0 0, 3, 2, INVALID_USAGE"
  })
  void aGraphReplaysInEitherPhaseOrIsRefused(
      String devices, int perProcess, String queues, Result code) {
    OperationBatch batch = OperationBatch.of(DataType.INT32, AVERAGE, 3, 0, 900, 2);
    SimulatedJob job =
        new SimulatedJob("dgx-a100", 1)
            .ranks(
                numbers(devices),
                perProcess,
                OPTIONS.bufferSize(2000),
                Map.of("CUDA_DEVICE_MAX_CONNECTIONS", queues),
                (comm, platform) -> {
                  Buffer buffer = batch.allocate(comm);
                  platform.streams().beginCapture(comm.stream());
                  batch.enqueue(comm, buffer.address(), comm.stream());
                  long graph = platform.streams().endCapture(comm.stream());
                  for (int round = 0; round < 2; round++) {
                    buffer.write(0, MemorySegment.ofArray(batch.input(comm.rank(), 3)));
                    comm.barrier();
                    comm.allReduce(0, 0, 0, FLOAT32, SUM, comm.stream());
                    platform.streams().replay(graph, comm.stream());
                    comm.await(comm.stream());
                    comm.barrier();
                    batch.check(comm, buffer);
                  }
                  // No peer joins this replay, so close must release it before freeing memory.
                  comm.barrier();
                  if (comm.rank() == 0) {
                    platform.streams().replay(graph, comm.stream());
                  }
                  platform.streams().destroyGraph(graph);
                });
    job.run();
    assertThat(job.endings)
        .extracting(SimulatedJob.Ending::code)
        .contains(code)
        .isSubsetOf(code, Result.REMOTE_ERROR);
  }

  /** The driver holds up launches while a release waits for a kernel, here a sibling's. */
  @Test
  void releasingOneCommunicatorDoesNotDeadlockAnother() {
    for (int seed = 0; seed < 12; seed++) {
      new SimulatedJob("dgx-a100", seed)
          .process(
              backend -> {
                try (LocalRanks busy = backend.initAll(numbers("0 0 0"), OPTIONS)) {
                  LocalRanks old = backend.initAll(numbers("0 0 0"), OPTIONS);
                  Tasks.Task closer = backend.platform().tasks().start("closer", old::close);
                  busy.each(
                      comm -> {
                        for (int call = 0; call < 20; call++) {
                          comm.allReduce(0, 0, 0, FLOAT32, SUM, comm.stream());
                        }
                        comm.await(comm.stream());
                        return true;
                      });
                  assertThat(closer.join(1_000_000_000)).isTrue();
                }
              })
          .succeed();
    }
  }

  private static void passes(
      String machine, String devices, int perProcess, long bufferSize, OperationBatch batch) {
    new SimulatedJob(machine, bufferSize)
        .ranks(
            numbers(devices),
            perProcess,
            OPTIONS.bufferSize(bufferSize),
            Map.of(),
            (comm, _) -> {
              Buffer buffer = batch.allocate(comm);
              batch.enqueue(comm, buffer.address(), comm.stream());
              batch.check(comm, buffer);
            })
        .succeed();
  }

  private static void inHostMemory(Communicator comm, Platform platform, OperationBatch batch) {
    byte[] image = batch.input(comm.rank(), comm.size());
    withHostMemory(
        comm,
        platform,
        image.length,
        address -> {
          MemorySegment memory = platform.memory().view(address, image.length);
          memory.copyFrom(MemorySegment.ofArray(image));
          batch.enqueue(comm, address, comm.stream());
          comm.await(comm.stream());
          batch.check(memory.toArray(ValueLayout.JAVA_BYTE), comm.rank(), comm.size());
        });
  }

  /** The memory is pinned for a GPU rank. */
  private static void withHostMemory(
      Communicator comm, Platform platform, long bytes, LongConsumer use) {
    long address = platform.memory().mapAnonymous(bytes);
    if (comm.device().isPresent()) {
      platform
          .driver()
          .setCurrentContext(platform.driver().retainPrimaryContext(comm.device().getAsInt()));
      platform.deviceMemory().registerHost(address, bytes);
    }
    use.accept(address);
    comm.barrier();
    if (comm.device().isPresent()) {
      platform.deviceMemory().unregisterHost(address);
      platform.driver().releasePrimaryContext(comm.device().getAsInt());
    }
    platform.memory().unmap(address, bytes);
  }

  private static StepList withoutWaitingForPeers(StepList list) {
    List<Loop> track = new ArrayList<>(list.tracks().getFirst());
    track.replaceAll(
        loop ->
            loop.when() != Loop.When.DIRECT
                ? loop
                : new Loop(
                    loop.steps().subList(0, 1),
                    loop.when(),
                    loop.blocks(),
                    loop.rounds(),
                    loop.chunk(),
                    loop.type(),
                    loop.op(),
                    loop.signature()));
    return new StepList(
        List.of(track),
        list.ports(),
        list.scale(),
        list.scratch(),
        list.control(),
        list.doorbell(),
        list.resumes(),
        list.yields());
  }

  private static Result codeOf(Runnable call) {
    return catchThrowableOfType(MusterException.class, call::run).code();
  }
}
