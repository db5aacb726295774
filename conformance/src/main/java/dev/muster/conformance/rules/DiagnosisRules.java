package dev.muster.conformance.rules;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Operation;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.harness.jobs.StandardJob;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;

/** Section 19: a failure says why, and a slow job can be looked into. */
final class DiagnosisRules {
  private static final Duration TIMEOUT = Duration.ofSeconds(2);
  private static final String CAUSE = "the weights are corrupt";

  /** A field in which one rank's call differs, with its value and the others'. */
  private record Difference(String field, String odd, String usual) implements Serializable {}

  private DiagnosisRules() {}

  static List<Rule> all() {
    List<Difference> differences =
        List.of(
            new Difference("operation", "broadcast", "reduce"),
            new Difference("count", "77", "55"),
            new Difference("type", "FLOAT32", "INT32"),
            new Difference("reduction", "MAX", "SUM"),
            new Difference("root", "1", "0"));
    return List.of(
        Rule.of("19.1", Jobs.SEVERAL, differences, DiagnosisRules::aMismatchGivesBothValues),
        Rule.of("19.2", new Jobs(3, 0), DiagnosisRules::aCycleIsReportedAsOne),
        Rule.of("19.3", new Jobs(4, 0), DiagnosisRules::aStallInAMeshIsTraced),
        Rule.of("19.4", Jobs.SEVERAL, DiagnosisRules::anAbortGivesItsCause),
        Rule.of("19.5", Jobs.SEVERAL, DiagnosisRules::aRankCanSayThatItWillNotJoin),
        Rule.of("19.6", Jobs.SEVERAL, DiagnosisRules::aTimeOutGivesTheLastCalls),
        Rule.of("19.7", Jobs.ANY, DiagnosisRules::callsAreCounted),
        Rule.of("19.8", Jobs.SEVERAL, DiagnosisRules::theStragglerIsFound));
  }

  private static void aMismatchGivesBothValues(Lab lab, Job job, Difference difference) {
    int odd = FailureRules.victimOf(job);
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join()) {
            String field = comm.rank() == odd ? difference.field() : "";
            String detail =
                Expect.fails(Result.RANK_MISMATCH, () -> callDiffering(comm, field)).detail();
            Expect.says(
                detail,
                difference.field(),
                difference.odd() + " on rank " + odd,
                " " + difference.usual() + " on rank ");
          }
        });
  }

  private static void callDiffering(Communicator comm, String field) {
    Buffer buffer = comm.allocate(Scripts.BYTES);
    int count = field.equals("count") ? 77 : 55;
    DataType type = field.equals("type") ? DataType.FLOAT32 : DataType.INT32;
    ReduceOp op = field.equals("reduction") ? ReduceOp.MAX : ReduceOp.SUM;
    int root = field.equals("root") ? 1 : 0;
    if (field.equals("operation")) {
      comm.broadcast(buffer, buffer, count, type, root, comm.stream());
    } else {
      comm.reduce(buffer, buffer, count, type, op, root, comm.stream());
    }
    comm.await(comm.stream());
  }

  /** Each rank receives from the next before it sends. */
  private static void aCycleIsReportedAsOne(Lab lab, Job job) {
    lab.pass(
        job.within(TIMEOUT),
        rank -> {
          try (Communicator comm = rank.join();
              Buffer buffer = comm.allocate(Scripts.BYTES)) {
            int next = (comm.rank() + 1) % comm.size();
            Expect.Attempt receive =
                () -> {
                  comm.receive(buffer, 7, DataType.INT8, next, comm.stream());
                  comm.await(comm.stream());
                };
            String detail = Expect.fails(Result.TIMEOUT, receive).detail();
            Expect.says(detail, "in a cycle");
            for (int each = 0; each < comm.size(); each++) {
              Expect.says(
                  detail,
                  "rank "
                      + each
                      + " waits in receive of 7 INT8 from rank "
                      + (each + 1) % comm.size());
            }
          }
        });
  }

  /** Ranks are in rows of two and in two columns, and reduce in the one and then the other. */
  private static void aStallInAMeshIsTraced(Lab lab, Job job) {
    Job mesh = job.withRanks(job.specs().subList(0, job.ranks() / 2 * 2)).within(TIMEOUT);
    int victim = FailureRules.victimOf(mesh);
    lab.pass(
        mesh,
        rank -> {
          int self = rank.index();
          try (Communicator comm = rank.join();
              Communicator row = comm.split(self / 2, self, "row " + self / 2);
              Communicator column = comm.split(self % 2, self, "column " + self % 2);
              Buffer across = row.allocate(Scripts.BYTES);
              Buffer down = column.allocate(Scripts.BYTES)) {

            if (self == victim) {
              var _ = Scripts.awaitFailure(rank, column);
              var _ = Scripts.awaitFailure(rank, row);
              return;
            }
            StandardJob.allReduce(row, across, 0);
            StandardJob.allReduce(column, down, 0);
            Expect.that(false, "the stall to fail rank " + self);
          } catch (MusterException e) {
            String where = self / 2 == victim / 2 ? "row " + self / 2 : "column " + self % 2;
            Expect.equal("the communicator", e.failure().communicator(), where);
            Expect.says(
                e.failure().summary(), "communicator " + where, "rank " + victim + " of the job");
          }
        });
  }

  private static void anAbortGivesItsCause(Lab lab, Job job) {
    int victim = FailureRules.victimOf(job);
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join(rank.options().name("training"));
              Communicator part = comm.split(7, 0)) {
            Expect.equal(
                "the names",
                List.of(comm.name(), part.name()),
                List.of("training", "training/1.7"));
            part.barrier();
            if (comm.rank() == victim) {
              comm.abort(CAUSE);
            }
            Failure failure = Scripts.awaitFailure(rank, comm);
            Expect.blames(failure, victim);
            Expect.says(failure.summary(), "in communicator training", CAUSE);
          }
        });
  }

  private static void aRankCanSayThatItWillNotJoin(Lab lab, Job job) {
    int victim = FailureRules.victimOf(job);
    lab.pass(
        job,
        rank -> {
          if (rank.index() == victim) {
            rank.abortJoin(CAUSE);
            return;
          }
          Failure failure = Expect.fails(Result.REMOTE_ERROR, rank::join);
          Expect.blames(failure, victim);
          Expect.says(failure.summary(), CAUSE);
        });
  }

  private static void aTimeOutGivesTheLastCalls(Lab lab, Job job) {
    int victim = FailureRules.victimOf(job);
    lab.pass(
        job.within(TIMEOUT),
        rank -> {
          try (Communicator comm = rank.join();
              Buffer buffer = comm.allocate(Scripts.BYTES)) {
            comm.broadcast(buffer, buffer, 33, DataType.INT8, 0, comm.stream());
            comm.await(comm.stream());
            Failure failure =
                comm.rank() == victim
                    ? Scripts.awaitFailure(rank, comm)
                    : Expect.fails(Result.TIMEOUT, () -> StandardJob.allReduce(comm, buffer, 0));
            List<String> history = failure.history();
            String last = history.getLast();
            Expect.says(last, "rank " + victim + ": #3 broadcast of 33 INT8", "ended at");
            Expect.that(
                history.stream().anyMatch(line -> line.matches(".*#4 all-reduce .* not finished")),
                "the call that waits in " + history);
          }
        });
  }

  private static void callsAreCounted(Lab lab, Job job) {
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join();
              Buffer buffer = comm.allocate(Scripts.BYTES)) {
            rank.sleep(Duration.ofMillis(100));
            StandardJob.allReduce(comm, buffer, 0);
            comm.broadcast(buffer, buffer, 5, DataType.INT64, 0, comm.stream());
            comm.await(comm.stream());
            Expect.equal("the calls", comm.counters().calls(), 4L);
            Expect.equal("the bytes", comm.counters().bytes(), Scripts.BYTES + 40);
            List<Operation> calls = comm.recentOperations();
            Expect.equal(
                "the numbers",
                calls.stream().map(Operation::number).toList(),
                List.of(1L, 2L, 3L, 4L));
            Operation sum = calls.get(2);
            Expect.equal("the description", sum.description(), "all-reduce of 103 FLOAT32 by SUM");
            Expect.equal("the size", sum.bytes(), Scripts.BYTES);
            Expect.that(
                sum.began().compareTo(calls.getFirst().began()) > 0, "time to pass: " + calls);
            for (Operation call : calls) {
              Expect.that(
                  call.ended().filter(end -> end.compareTo(call.began()) >= 0).isPresent(),
                  "an end after the start of " + call);
            }
          }
        });
  }

  private static void theStragglerIsFound(Lab lab, Job job) {
    int slow = FailureRules.victimOf(job);
    lab.pass(
        job,
        rank -> {
          try (Communicator first = rank.join();
              // Waits in the first join would count, and ranks come to that at different times.
              Communicator comm = first.split(0, 0);
              Buffer buffer = comm.allocate(Scripts.BYTES)) {
            for (int round = 0; round < 3; round++) {
              rank.sleep(Duration.ofMillis(comm.rank() == slow ? 400 : 0));
              StandardJob.allReduce(comm, buffer, round);
            }
            Expect.equal(
                "the straggler, with waits of " + comm.counters().waits(),
                comm.straggler(),
                OptionalInt.of(slow));
          }
        });
  }
}
