package dev.muster.conformance.rules;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.PendingJoin;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.ProcessSettings;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.harness.Run;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.CudaError;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Section 18: what a program that works with streams, graphs and groups can count on. */
final class StreamRules {
  private static final int COUNT = 3000;
  private static final long BYTES = (long) COUNT * Float.BYTES;
  private static final int MESSAGES = 7;

  private enum Reaction {
    ABORT,
    CLOSE,
    SHRINK,
    AWAIT,
    NEXT_OPERATION
  }

  private enum Spread {
    AS_GENERATED,
    OVER_THE_NETWORK,
    /** These drive their sockets on the calling thread. */
    CPUS_OVER_SOCKETS
  }

  private StreamRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of(
            "18.1",
            Jobs.SEVERAL_ON_GPUS,
            List.of(Reaction.values()),
            StreamRules::aFailureHoldsTheStream),
        Rule.of("18.2", Jobs.SEVERAL_ON_GPUS, StreamRules::aHeldStreamFailsInTheEnd),
        Rule.of(
            "18.3",
            Jobs.SEVERAL_ON_GPUS,
            List.of(false, true),
            StreamRules::operationsReturnAtOnce),
        Rule.of(
            "18.4", Jobs.SEVERAL_ON_GPUS, List.of(false, true), StreamRules::forkedCapturesReplay),
        Rule.of("18.5", Jobs.SEVERAL_ON_GPUS, StreamRules::aGlobalCaptureIsNotSpoilt),
        Rule.of("18.6", Jobs.SEVERAL_ON_GPUS, StreamRules::aFreeHoldsUpNoOperation),
        Rule.of(
            "18.7", Jobs.SEVERAL, List.of(Spread.values()), StreamRules::groupsSpanCommunicators),
        Rule.of("18.8", Jobs.ANY, Jobs.choice(), StreamRules::sendsMeetReceivesInOrder));
  }

  /** The victim fails the job once the others have enqueued, of which a part tells it. */
  private static void aFailureHoldsTheStream(Lab lab, Job job, Reaction reaction) {
    int victim = FailureRules.victimOf(job);
    lab.pass(
        Jobs.neverWaitingInCalls(job),
        rank -> {
          Streams streams = rank.platform().streams();
          try (Foreign foreign = new Foreign(rank);
              Communicator comm = rank.join();
              Communicator side = comm.split(0, 0)) {
            long stream = foreign.stream();
            long at = comm.allocate(BYTES).address();
            if (comm.rank() == victim) {
              side.barrier();
              comm.abort();
              side.barrier();
              return;
            }
            Scripts.sum(comm, at, at, COUNT, stream);
            side.barrier();
            Expect.blames(Scripts.awaitFailure(rank, comm), victim);
            for (int look = 0; look < 4; look++) {
              rank.sleep(Duration.ofMillis(30));
              Expect.that(
                  comm.failure().isPresent()
                      && comm.recentOperations().getLast().ended().isEmpty()
                      && !streams.isIdle(stream),
                  "the operation to stay unfinished, whatever is asked");
            }
            Expect.says(ProcessSettings.of(rank).takeLog(), "rank " + victim, "The stream is held");
            side.barrier();
            react(comm, reaction, at, stream);
            Scripts.await(rank, "the stream to be released", () -> streams.isIdle(stream));
          }
        });
  }

  private static void react(Communicator comm, Reaction reaction, long at, long stream) {
    switch (reaction) {
      case ABORT -> comm.abort();
      case CLOSE -> comm.close();
      case SHRINK -> comm.shrink(Job.TIMEOUT).close();
      case AWAIT -> Expect.fails(Result.REMOTE_ERROR, () -> comm.await(stream));
      case NEXT_OPERATION ->
          Expect.fails(Result.REMOTE_ERROR, () -> Scripts.sum(comm, at, at, COUNT, stream));
    }
  }

  /** A real process that has lost its context is of no use to the next job, and so is killed. */
  private static void aHeldStreamFailsInTheEnd(Lab lab, Job job) {
    Duration timeout = Duration.ofSeconds(2);
    Job pair = Jobs.neverWaitingInCalls(job.withRanks(job.specs().subList(0, 2)));
    Run run =
        lab.run(
            pair.faulting(0, "@lost=kill"),
            rank -> {
              Streams streams = rank.platform().streams();
              try (Foreign foreign = new Foreign(rank);
                  Communicator side = rank.join();
                  Communicator comm =
                      rank.backend()
                          .join(
                              Scripts.agreeOnId(rank, side),
                              rank.index(),
                              2,
                              rank.options().timeout(timeout))) {
                long stream = foreign.stream();
                long at = comm.allocate(BYTES).address();
                if (comm.rank() == 1) {
                  side.barrier();
                  comm.abort();
                  return;
                }
                Scripts.sum(comm, at, at, COUNT, stream);
                long start = Scripts.now(rank);
                side.barrier();
                Expect.refused(CudaError.ASSERT, () -> streams.synchronize(stream));
                Expect.that(
                    Scripts.now(rank) - start >= timeout.toNanos(), "the whole time-out to pass");
                Expect.blames(comm.failure().orElseThrow(), 1);
                rank.point("lost");
              }
            });
    SplitRules.expectSurvivors(run, 0);
  }

  /** Each rank enqueues all, a graph among it, before the next one begins. */
  private static void operationsReturnAtOnce(Lab lab, Job job, boolean overNetwork) {
    OperationBatch batch =
        OperationBatch.of(
            DataType.INT32, List.of(ReduceOp.MAX), job.ranks(), 100, 9000, job.seed());
    lab.pass(
        Jobs.neverWaitingInCalls(job),
        rank -> {
          Streams streams = rank.platform().streams();
          try (Foreign foreign = new Foreign(rank);
              Communicator comm = rank.join(rank.options().forceNetwork(overNetwork));
              Communicator side = comm.split(0, 0);
              Buffer plain = batch.allocate(comm);
              Buffer replayed = batch.allocate(comm)) {
            long stream = comm.stream();
            for (int turn = 0; turn < comm.size(); turn++) {
              if (turn == comm.rank()) {
                streams.beginCapture(stream);
                batch.enqueue(comm, replayed.address(), stream);
                streams.replay(foreign.endCapture(stream), stream);
                rank.backend()
                    .group(List.of(comm), () -> batch.enqueue(comm, plain.address(), stream));
              }
              side.barrier();
            }
            batch.check(comm, plain);
            batch.check(comm, replayed);
          }
        });
  }

  private static void forkedCapturesReplay(Lab lab, Job job, boolean asThreads) {
    lab.pass(
        asThreads ? job.asThreads() : job,
        rank -> {
          Streams streams = rank.platform().streams();
          try (Foreign foreign = new Foreign(rank);
              Communicator comm = rank.join();
              Buffer one = comm.allocate(BYTES);
              Buffer other = comm.allocate(BYTES)) {
            long main = comm.stream();
            long fork = foreign.stream();
            streams.beginCapture(main);
            foreign.order(main, fork);
            Scripts.sum(comm, one.address(), one.address(), COUNT, main);
            comm.allReduce(other, other, COUNT, DataType.FLOAT32, ReduceOp.MAX, fork);
            foreign.order(fork, main);
            long graph = foreign.endCapture(main);
            for (int round = 0; round < 3; round++) {
              var _ = Scripts.numbered(comm, one, COUNT);
              var _ = Scripts.numbered(comm, other, COUNT);
              comm.barrier();
              streams.replay(graph, main);
              comm.await(main);
              comm.barrier();
              Expect.allEqual("the sum", one.readFloats(COUNT), Scripts.total(comm));
              Expect.allEqual("the maximum", other.readFloats(COUNT), comm.size());
            }
          }
        });
  }

  /** During the capture, Muster's threads bring a communicator up, and free it and a buffer. */
  private static void aGlobalCaptureIsNotSpoilt(Lab lab, Job job) {
    lab.pass(
        job.asProcesses(),
        rank -> {
          Streams streams = rank.platform().streams();
          try (Foreign foreign = new Foreign(rank);
              Communicator comm = rank.join()) {
            UniqueId id = Scripts.agreeOnId(rank, comm);
            long stream = foreign.stream();
            long before = MemoryRules.heldMemory(rank);
            Buffer buffer = comm.allocate(BYTES);
            streams.beginCapture(stream, Streams.CaptureMode.GLOBAL);
            buffer.close();
            try (PendingJoin join =
                rank.backend().startJoin(id, rank.index(), rank.count(), rank.options())) {
              join.await().close();
            }
            Scripts.await(rank, "all to be freed", () -> MemoryRules.heldMemory(rank) <= before);
            Expect.equal(
                "the capture", streams.captureInfo(stream).status(), Streams.CaptureStatus.ACTIVE);
            var _ = foreign.endCapture(stream);
            comm.barrier();
          }
        });
  }

  private static void aFreeHoldsUpNoOperation(Lab lab, Job job) {
    Run run =
        lab.pass(
            job.asThreads(),
            rank -> {
              try (Communicator comm = rank.join();
                  Buffer buffer = comm.allocate(Scripts.BYTES)) {
                for (int round = 0; round < 3; round++) {
                  comm.split(0, 0).close();
                  StandardJob.allReduce(comm, buffer, round);
                }
              }
            });
    if (lab.isSimulated()) {
      Expect.that(run.outcome(0).endedNanos() < 1_000_000_000, "no rank to wait for a second");
    }
  }

  /** Odd ranks take the two communicators in the other order, which only a group allows. */
  private static void groupsSpanCommunicators(Lab lab, Job job, Spread spread) {
    boolean overNetwork = spread != Spread.AS_GENERATED;
    Job placed = spread == Spread.CPUS_OVER_SOCKETS ? job.onDevices(_ -> RankSpec.CPU) : job;
    OperationBatch batch =
        OperationBatch.of(DataType.INT64, List.of(ReduceOp.MIN), job.ranks(), 0, 3000, job.seed());
    lab.pass(
        overNetwork ? placed.asProcesses() : placed,
        rank -> {
          if (spread == Spread.CPUS_OVER_SOCKETS) {
            ProcessSettings.of(rank).set("NCCL_NET", "Socket");
          }
          try (Communicator comm = rank.join(rank.options().forceNetwork(overNetwork));
              Communicator part = comm.split(0, -comm.rank())) {
            Map<Communicator, Buffer> buffers =
                Map.of(comm, batch.allocate(comm), part, batch.allocate(part));
            List<Communicator> both =
                comm.rank() % 2 == 0 ? List.of(comm, part) : List.of(part, comm);
            rank.backend()
                .group(
                    both,
                    () ->
                        both.forEach(
                            each ->
                                batch.enqueue(
                                    each,
                                    Objects.requireNonNull(buffers.get(each)).address(),
                                    each.stream())));
            both.forEach(each -> each.await(each.stream()));
            both.forEach(each -> batch.check(each, Objects.requireNonNull(buffers.get(each))));
          }
        });
  }

  /** Even ranks send to the next, or if they are last to themselves. Each groups in its own way. */
  private static void sendsMeetReceivesInOrder(Lab lab, Job job, int seed) {
    int[] starts = new int[MESSAGES + 1];
    Random sizes = new Random(seed);
    for (int i = 0; i < MESSAGES; i++) {
      starts[i + 1] = starts[i] + sizes.nextInt(1 << sizes.nextInt(16));
    }
    int bytes = starts[MESSAGES];
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join(rank.options().bufferSize(64 << 10));
              Buffer out = comm.allocate(bytes);
              Buffer in = comm.allocate(bytes)) {
            int self = comm.rank();
            int peer = Math.min(self ^ 1, comm.size() - 1);
            out.write(0, MemorySegment.ofArray(DataRules.pattern(self, bytes)));
            IntConsumer message =
                i -> {
                  int count = starts[i + 1] - starts[i];
                  if (self <= peer) {
                    comm.send(
                        out.address() + starts[i], count, DataType.UINT8, peer, comm.stream());
                  }
                  if (self >= peer) {
                    comm.receive(
                        in.address() + starts[i], count, DataType.UINT8, peer, comm.stream());
                  }
                };
            SplittableRandom groups = new SplittableRandom(seed + self);
            for (int next = 0, end; next < MESSAGES; next = end) {
              end = groups.nextInt(next, MESSAGES) + 1;
              IntStream some = IntStream.range(next, end);
              rank.backend().group(List.of(comm), () -> some.forEach(message));
            }
            byte[] arrived = new byte[bytes];
            in.read(0, MemorySegment.ofArray(arrived));
            Expect.equal(
                "what arrived",
                arrived,
                self >= peer ? DataRules.pattern(peer, bytes) : new byte[bytes]);
          }
        });
  }
}
