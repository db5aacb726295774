package dev.muster.conformance.rules;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Failure;
import dev.muster.LocalRanks;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.Transfer;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Question;
import dev.muster.harness.Rank;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/** The rest of section 10: every operation, type and reduction, and the ways to enqueue them. */
final class CollectiveRules {
  private static final List<ReduceOp> OPS = List.of(ReduceOp.values());
  private static final List<DataType> TYPES = List.of(DataType.values());
  private static final List<Integer> TURNS = Scripts.ranksBelow(TYPES.size());
  private static final long USUAL_BUFFER = 8 << 20;
  private static final long SMALL_BUFFER = 2048;

  private enum Difference {
    OPERATION,
    TYPE,
    REDUCTION,
    ROOT,
    ALGORITHM
  }

  private CollectiveRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of(
            "10.7",
            Jobs.ANY,
            TURNS,
            (lab, job, turn) -> isRight(lab, job, turn, OPS, 0, 200, USUAL_BUFFER)),
        Rule.of(
            "10.8",
            Jobs.SEVERAL,
            TURNS,
            (lab, job, turn) -> isRight(lab, job, turn, OPS, 1100, 2500, SMALL_BUFFER)),
        Rule.of("10.9", Jobs.SEVERAL, TURNS, CollectiveRules::isRightWhenLarge),
        Rule.of("10.10", Jobs.SEVERAL, List.of(40, 2000), CollectiveRules::givesTheSameBits),
        Rule.of(
            "10.11",
            Jobs.SEVERAL,
            List.of(Difference.values()),
            CollectiveRules::disagreementsFailAll),
        Rule.of("10.12", Jobs.ANY, CollectiveRules::wrongArgumentsChangeNothing),
        Rule.of("10.13", Jobs.ANY, TYPES, CollectiveRules::oneThreadDrivesAll),
        Rule.of("10.14", Jobs.ON_GPUS, List.of(200, 20_000), CollectiveRules::graphsReplay),
        Rule.of("10.15", Jobs.SEVERAL_ON_GPUS, CollectiveRules::abortReleasesAReplay));
  }

  /** A real job is dear to start, so it takes all types, and a simulated one takes them in turn. */
  private static void isRight(
      Lab lab, Job job, int turn, List<ReduceOp> ops, int least, int most, long bufferSize) {
    List<DataType> types = lab.isSimulated() ? List.of(TYPES.get(turn)) : TYPES;
    long seed = job.seed();
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join(rank.options().bufferSize(bufferSize))) {
            for (int i = 0; i < types.size(); i++) {
              OperationBatch.of(types.get(i), ops, comm.size(), least, most, seed)
                  .run(rank, comm, (i + turn + seed) % 2 == 0);
              // Freeing memory waits for the kernels of all ranks in a context.
              comm.barrier();
            }
          }
        });
  }

  private static void isRightWhenLarge(Lab lab, Job job, int turn) {
    int bytes = lab.isSimulated() ? 40_000 : job.onGpus() ? 1_200_000 : 140_000;
    isRight(lab, job, turn, List.of(OPS.get(turn % OPS.size())), bytes, bytes + 1000, USUAL_BUFFER);
  }

  private static void givesTheSameBits(Lab lab, Job job, int count) {
    Question<Integer> question =
        rank -> {
          SplittableRandom random = new SplittableRandom(rank.index());
          float[] values = new float[count];
          for (int i = 0; i < count; i++) {
            values[i] = Math.scalb(random.nextFloat() - 0.5f, random.nextInt(20));
          }
          try (Communicator comm = rank.join(rank.options().bufferSize(SMALL_BUFFER * 2))) {
            DataRules.inBuffer(
                comm,
                MemorySegment.ofArray(values),
                address -> Scripts.sum(comm, address, address, count, comm.stream()));
          }
          return Arrays.hashCode(values);
        };
    Set<Integer> results = new HashSet<>(lab.ask(job, question).answers());
    Job again = Job.of(job.site(), job.specs(), job.route(), job.seed() + 1);
    results.addAll(lab.ask(again, question).answers());
    Expect.equal("the number of different results", results.size(), 1);
  }

  private static void disagreementsFailAll(Lab lab, Job job, Difference difference) {
    int odd = FailureRules.victimOf(job);
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join()) {
            Expect.fails(
                Result.RANK_MISMATCH,
                () -> {
                  // A slow rank can hear of the mismatch before its allocation has returned.
                  Buffer buffer = comm.allocate(40_000);
                  if (rank.index() == odd) {
                    callOddly(comm, buffer, difference);
                  } else {
                    comm.reduce(buffer, buffer, 10, DataType.INT32, ReduceOp.SUM, 0, comm.stream());
                  }
                  comm.await(comm.stream());
                });
          }
        });
  }

  private static void callOddly(Communicator comm, Buffer buffer, Difference difference) {
    long stream = comm.stream();
    switch (difference) {
      case OPERATION -> comm.broadcast(buffer, buffer, 10, DataType.INT32, 0, stream);
      case TYPE -> comm.reduce(buffer, buffer, 10, DataType.UINT32, ReduceOp.SUM, 0, stream);
      case REDUCTION -> comm.reduce(buffer, buffer, 10, DataType.INT32, ReduceOp.MAX, 0, stream);
      case ROOT -> comm.reduce(buffer, buffer, 10, DataType.INT32, ReduceOp.SUM, 1, stream);
      case ALGORITHM ->
          comm.reduce(buffer, buffer, 10_000, DataType.INT32, ReduceOp.SUM, 0, stream);
    }
  }

  @SuppressWarnings("NullAway") // Passing null is the point.
  private static void wrongArgumentsChangeNothing(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join();
              Buffer buffer = comm.allocate(64L * (rank.count() + 1))) {
            long at = buffer.address();
            int self = comm.rank();
            DataType type = DataType.INT64;
            Expect.fails(Result.INVALID_TYPE, () -> comm.allGather(at, at, 1, null, 0));
            Expect.fails(Result.INVALID_TYPE, () -> comm.send(at, 1, null, 0, 0));
            Expect.fails(
                Result.INVALID_OPERATION,
                () -> comm.reduceScatter(at, at, 1, type, (ReduceOp) null, 0));
            Expect.fails(
                Result.INVALID_RANK, () -> comm.broadcast(at, at, 1, type, comm.size(), 0));
            Expect.fails(Result.INVALID_RANK, () -> comm.receive(at, 1, type, -1, 0));
            Expect.fails(Result.INVALID_ARGUMENT, () -> comm.allToAll(at, at, -1, type, 0));
            Expect.fails(
                Result.INVALID_ARGUMENT, () -> comm.allToAll(at, at, Long.MAX_VALUE, type, 0));
            Expect.fails(Result.INVALID_ARGUMENT, () -> comm.allGather(at + 8, at, 8, type, 0));
            Expect.fails(Result.INVALID_ARGUMENT, () -> comm.send(at, 1, type, self, 0));
            Expect.fails(
                Result.INVALID_ARGUMENT,
                () ->
                    comm.exchange(
                        List.of(
                            Transfer.send(at, 2, type, self),
                            Transfer.receive(at + 8, 2, type, self)),
                        0));
            Expect.fails(
                Result.INVALID_DEVICE_POINTER, () -> comm.broadcast(at, at + 4, 1, type, 0, 0));
            Expect.fails(Result.INVALID_DEVICE_POINTER, () -> comm.allToAll(at, at, 17, type, 0));
            Expect.fails(
                Result.INVALID_DEVICE_POINTER,
                () -> comm.reduce(at, 0, 1, type, ReduceOp.SUM, self, 0));
            Scripts.reduce(comm);
          }
        });
  }

  private static void oneThreadDrivesAll(Lab lab, Job job, DataType type) {
    List<Integer> devices = job.devices();
    int ranks = devices.size();
    OperationBatch batch =
        OperationBatch.of(type, List.of(ReduceOp.AVERAGE), ranks, 0, 20_000, job.seed());
    lab.pass(
        job.alone(),
        rank -> {
          try (LocalRanks local = Scripts.initAll(rank, devices)) {
            List<Buffer> buffers = local.each(comm -> batch.allocate(comm));
            local.group(
                comm -> batch.enqueue(comm, buffers.get(comm.rank()).address(), comm.stream()));
            Expect.fails(Result.INVALID_USAGE, () -> local.group(Communicator::barrier));
            local.communicators().forEach(comm -> batch.check(comm, buffers.get(comm.rank())));
          }
        });
  }

  /** An operation between replays leaves the barriers in their other phase. */
  private static void graphsReplay(Lab lab, Job job, int bytes) {
    OperationBatch batch =
        OperationBatch.of(
            DataType.BFLOAT16, List.of(ReduceOp.SUM), job.ranks(), bytes, bytes, job.seed());
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join();
              Buffer buffer = batch.allocate(comm)) {
            Runnable captured = () -> batch.enqueue(comm, buffer.address(), comm.stream());
            withGraph(
                rank,
                comm,
                captured,
                replay -> {
                  for (int round = 0; round < 3; round++) {
                    buffer.write(0, MemorySegment.ofArray(batch.input(comm.rank(), comm.size())));
                    comm.barrier();
                    Scripts.sum(comm, 0, 0, 0, comm.stream());
                    replay.run();
                    comm.await(comm.stream());
                    comm.barrier();
                    batch.check(comm, buffer);
                  }
                });
          }
        });
  }

  private static void abortReleasesAReplay(Lab lab, Job job) {
    int absent = FailureRules.victimOf(job);
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join();
              Buffer buffer = comm.allocate(Scripts.BYTES)) {
            long stream = comm.stream();
            Runnable captured =
                () -> Scripts.sum(comm, buffer.address(), buffer.address(), 100, stream);
            withGraph(
                rank,
                comm,
                captured,
                replay -> {
                  comm.barrier();
                  if (rank.index() == absent) {
                    // Once this returns, the others have enqueued their replays.
                    Expect.equal("who is ready", comm.allGather(new byte[0]).size(), comm.size());
                    comm.abort();
                    return;
                  }
                  replay.run();
                  Failure failure =
                      Expect.fails(
                          Result.REMOTE_ERROR,
                          () -> {
                            var _ = comm.allGather(new byte[0]);
                            comm.await(stream);
                          });
                  Expect.blames(failure, absent);
                  rank.platform().streams().synchronize(stream);
                });
          }
        });
  }

  private static void withGraph(
      Rank rank, Communicator comm, Runnable captured, Consumer<Runnable> use) {
    Streams streams = rank.platform().streams();
    long stream = comm.stream();
    Scripts.inContext(
        rank,
        () -> {
          streams.beginCapture(stream);
          captured.run();
          long graph = streams.endCapture(stream);
          try {
            use.accept(() -> streams.replay(graph, stream));
          } finally {
            streams.destroyGraph(graph);
          }
        });
  }
}
