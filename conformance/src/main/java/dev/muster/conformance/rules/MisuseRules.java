package dev.muster.conformance.rules;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.harness.jobs.StandardJob;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import net.jqwik.api.Arbitraries;

/** Section 9: result codes, and calls that are wrong. */
final class MisuseRules {
  /** NCCL 1.x's codes in their order, then Muster's three, each with its number in NCCL 2. */
  private static final String CODES =
      """
      SUCCESS 0, UNHANDLED_CUDA_ERROR 1, SYSTEM_ERROR 2, INTERNAL_ERROR 3, \
      INVALID_DEVICE_POINTER 4, INVALID_RANK 4, UNSUPPORTED_DEVICE_COUNT 4, DEVICE_NOT_FOUND 4, \
      INVALID_DEVICE_INDEX 4, LIB_WRAPPER_NOT_SET 2, CUDA_MALLOC_FAILED 1, RANK_MISMATCH 5, \
      INVALID_ARGUMENT 4, INVALID_TYPE 4, INVALID_OPERATION 4, INVALID_USAGE 5, REMOTE_ERROR 6, \
      TIMEOUT 8\
      """;

  private enum Difference {
    COUNT,
    BARRIER_FOR_ALL_REDUCE,
    BARRIER_FOR_ALL_GATHER,
    ALLOCATION,
    ALL_REDUCE_FOR_BARRIER
  }

  private MisuseRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of(
            "9.1",
            Jobs.ANY,
            Arbitraries.integers(),
            (_, _, number) -> codesHaveNumbersAndTexts(number)),
        Rule.of("9.2", Jobs.ANY, MisuseRules::wrongArgumentsChangeNothing),
        Rule.of("9.3", Jobs.ANY, MisuseRules::useAfterCloseIsRefused),
        Rule.of(
            "9.4", Jobs.SEVERAL, List.of(Difference.values()), MisuseRules::differentCallsFailAll));
  }

  private static void codesHaveNumbersAndTexts(int number) {
    List<String> rows = List.of(CODES.split(", ", -1));
    Set<String> texts = new TreeSet<>();
    for (int code = 0; code < rows.size(); code++) {
      Result result = Result.of(code).orElseThrow();
      Expect.equal("code " + code, result + " " + result.nccl2Code(), rows.get(code));
      Expect.that(texts.add(Result.textOf(code)), "a text of its own for " + result);
    }
    boolean known = number >= 0 && number < rows.size();
    Expect.equal(
        "that " + number + " has a code's text", texts.contains(Result.textOf(number)), known);
    Expect.that(!Result.textOf(number).isBlank(), "a text for " + number);
  }

  private static void wrongArgumentsChangeNothing(Lab lab, Job job) {
    int clumsy = FailureRules.victimOf(job);
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join();
              Buffer buffer = comm.allocate(Scripts.BYTES)) {
            StandardJob.allReduce(comm, buffer, 0);
            if (rank.index() == clumsy) {
              misuseAllReduce(comm, buffer.address(), buffer.size() / Float.BYTES);
              misuseTheRest(comm, buffer);
            }
            Expect.equal("the health", comm.failure(), Optional.empty());
            StandardJob.allReduce(comm, buffer, 1);
          }
        });
  }

  @SuppressWarnings("NullAway") // Nulls are among the wrong arguments.
  private static void misuseAllReduce(Communicator comm, long start, long count) {
    long stream = comm.stream();
    Expect.fails(
        Result.INVALID_TYPE, () -> comm.allReduce(start, start, count, null, ReduceOp.SUM, stream));
    Expect.fails(
        Result.INVALID_OPERATION,
        () -> comm.allReduce(start, start, count, DataType.FLOAT32, (ReduceOp) null, stream));
    for (long wrong : List.of(-1L, Long.MAX_VALUE, 1L << 62)) {
      Expect.fails(Result.INVALID_ARGUMENT, () -> Scripts.sum(comm, start, start, wrong, stream));
    }
    Expect.fails(Result.INVALID_ARGUMENT, () -> Scripts.sum(comm, start, start + 4, 2, stream));
    Expect.fails(Result.INVALID_ARGUMENT, () -> Scripts.sum(comm, start + 4, start, 2, stream));
    for (long wrong : List.of(0L, 4096L, -4L, start + 1, start + 4)) {
      Expect.fails(
          Result.INVALID_DEVICE_POINTER, () -> Scripts.sum(comm, wrong, start, count, stream));
      Expect.fails(
          Result.INVALID_DEVICE_POINTER, () -> Scripts.sum(comm, start, wrong, count, stream));
    }
  }

  private static void misuseTheRest(Communicator comm, Buffer buffer) {
    MemorySegment word = MemorySegment.ofArray(new int[1]);
    Expect.fails(Result.INVALID_ARGUMENT, () -> comm.allocate(-1));
    Expect.fails(Result.INVALID_ARGUMENT, () -> comm.allocate(Long.MAX_VALUE));
    Expect.fails(
        Result.INVALID_ARGUMENT, () -> comm.allGather(new byte[Communicator.MAX_GATHER_BYTES + 1]));
    Expect.fails(Result.INVALID_ARGUMENT, () -> buffer.read(0, word.asReadOnly()));
    for (long offset : List.of(-1L, buffer.size() - 3, Long.MAX_VALUE)) {
      Expect.fails(Result.INVALID_ARGUMENT, () -> buffer.read(offset, word));
      Expect.fails(Result.INVALID_ARGUMENT, () -> buffer.write(offset, word));
    }
  }

  private static void useAfterCloseIsRefused(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          Communicator comm = rank.join();
          Buffer open = comm.allocate(Scripts.BYTES);
          Buffer closed = comm.allocate(Scripts.BYTES);
          long stale = closed.address();
          long count = Scripts.BYTES / Float.BYTES;
          StandardJob.allReduce(comm, closed, 0);
          closed.close();
          closed.close();
          Expect.fails(Result.INVALID_USAGE, () -> closed.readFloats(1));
          Expect.fails(
              Result.INVALID_DEVICE_POINTER,
              () -> Scripts.sum(comm, stale, stale, count, comm.stream()));
          List<Object> answers =
              List.of(comm.rank(), comm.size(), comm.device(), comm.ring(), comm.links());
          comm.close();
          comm.abort();
          Expect.equal(
              "the queries",
              List.of(comm.rank(), comm.size(), comm.device(), comm.ring(), comm.links()),
              answers);
          Expect.equal("the health", comm.failure(), Optional.empty());
          for (Expect.Attempt use :
              List.<Expect.Attempt>of(
                  comm::barrier,
                  comm::stream,
                  () -> comm.allocate(1),
                  () -> comm.allGather(new byte[1]),
                  () -> Scripts.sum(comm, stale, stale, 1, 0),
                  () -> comm.await(0),
                  open::address,
                  () -> open.write(new float[1]))) {
            Expect.says(Expect.fails(Result.INVALID_USAGE, use).message(), "closed");
          }
        });
  }

  private static void differentCallsFailAll(Lab lab, Job job, Difference difference) {
    int odd = FailureRules.victimOf(job);
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join()) {
            Expect.fails(
                Result.RANK_MISMATCH,
                () -> call(comm, comm.allocate(Scripts.BYTES), difference, rank.index() == odd));
            Expect.fails(Result.RANK_MISMATCH, comm::barrier);
          }
        });
  }

  private static void call(Communicator comm, Buffer buffer, Difference difference, boolean odd) {
    Runnable reduce =
        () -> {
          Scripts.sum(comm, buffer.address(), buffer.address(), odd ? 50 : 51, comm.stream());
          comm.await(comm.stream());
        };
    Runnable call =
        switch (difference) {
          case COUNT -> reduce;
          case BARRIER_FOR_ALL_REDUCE -> odd ? comm::barrier : reduce;
          case ALL_REDUCE_FOR_BARRIER -> odd ? reduce : comm::barrier;
          case BARRIER_FOR_ALL_GATHER -> odd ? comm::barrier : () -> comm.allGather(new byte[0]);
          case ALLOCATION -> () -> comm.allocate(odd ? 64 : 128);
        };
    call.run();
  }
}
