package dev.muster.conformance.rules;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.harness.Rank;
import dev.muster.harness.jobs.StandardJob;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;

/** The end of section 10: sends and receives are between their two ranks. */
final class TransferRules {
  private static final int COUNT = 700;

  private enum Difference {
    COUNT,
    TYPE,
    BOTH_SEND,
    COLLECTIVE
  }

  private TransferRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of("10.16", Jobs.SEVERAL, List.of(2L << 20, 1000L), TransferRules::passDownALine),
        Rule.of(
            "10.17", Jobs.SEVERAL, List.of(Difference.values()), TransferRules::disagreementsFail),
        Rule.of("10.18", Jobs.SEVERAL, List.of(true, false), TransferRules::aMissingPeerIsNamed));
  }

  /**
   * Each rank makes a different number of calls before the all-reduce, and closes when it likes.
   */
  private static void passDownALine(Lab lab, Job job, long bufferSize) {
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join(rank.options().bufferSize(bufferSize));
              Buffer buffer = comm.allocate(COUNT);
              Buffer other = comm.allocate(Scripts.BYTES)) {
            passDown(comm, buffer, 0);
            StandardJob.allReduce(comm, other, 0);
            passDown(comm, buffer, 1);
          }
        });
  }

  private static void passDown(Communicator comm, Buffer buffer, int round) {
    byte[] bytes = DataRules.pattern(round + comm.rank(), COUNT);
    buffer.write(0, MemorySegment.ofArray(bytes));
    if (comm.rank() > 0) {
      comm.receive(buffer, COUNT, DataType.UINT8, comm.rank() - 1, comm.stream());
    }
    if (comm.rank() < comm.size() - 1) {
      comm.send(buffer, COUNT, DataType.UINT8, comm.rank() + 1, comm.stream());
    }
    comm.await(comm.stream());
    buffer.read(0, MemorySegment.ofArray(bytes));
    Expect.equal("what arrived", bytes, DataRules.pattern(round, COUNT));
  }

  /** Other ranks may hear of it before they have finished joining. */
  private static void disagreementsFail(Lab lab, Job job, Difference difference) {
    lab.pass(job, rank -> Expect.fails(Result.RANK_MISMATCH, () -> disagree(rank, difference)));
  }

  private static void disagree(Rank rank, Difference difference) {
    try (Communicator comm = rank.join();
        Buffer buffer = comm.allocate(COUNT)) {
      long stream = comm.stream();
      if (rank.index() == 0) {
        comm.send(buffer, 8, DataType.INT8, 1, stream);
      } else {
        switch (rank.index() == 1 ? difference : Difference.COLLECTIVE) {
          case COUNT -> comm.receive(buffer, 9, DataType.INT8, 0, stream);
          case TYPE -> comm.receive(buffer, 8, DataType.UINT8, 0, stream);
          case BOTH_SEND -> comm.send(buffer, 8, DataType.INT8, 0, stream);
          case COLLECTIVE -> comm.allReduce(buffer, buffer, 8, DataType.INT8, ReduceOp.SUM, stream);
        }
      }
      comm.await(stream);
    }
  }

  /** Rank 0 waits for the last, while those between do nothing and so are no further behind. */
  private static void aMissingPeerIsNamed(Lab lab, Job job, boolean closes) {
    int peer = job.ranks() - 1;
    lab.pass(
        closes ? job : job.within(Duration.ofSeconds(2)),
        rank -> {
          try (Communicator comm = rank.join();
              Buffer buffer = comm.allocate(COUNT)) {
            if (rank.index() == 0) {
              // Makes sure that they are past their last collective call.
              for (int between = 1; between < peer; between++) {
                comm.receive(0, 0, DataType.INT8, between, comm.stream());
              }
              comm.await(comm.stream());
              Expect.blames(receiveInVain(comm, buffer, peer, closes), peer);
            } else if (rank.index() != peer) {
              sendNothing(comm);
              Expect.blames(Scripts.awaitFailure(rank, comm), peer);
            } else if (!closes) {
              Expect.blames(Scripts.awaitFailure(rank, comm), peer);
            }
          }
        });
  }

  private static void sendNothing(Communicator comm) {
    try {
      comm.send(0, 0, DataType.INT8, 0, comm.stream());
    } catch (MusterException e) {
      // Rank 0 may have failed before this call has seen the end of its barrier.
      Expect.blames(e.failure(), comm.size() - 1);
    }
  }

  private static Failure receiveInVain(Communicator comm, Buffer buffer, int peer, boolean closes) {
    return Expect.fails(
        closes ? Result.REMOTE_ERROR : Result.TIMEOUT,
        () -> {
          comm.receive(buffer, COUNT, DataType.INT8, peer, comm.stream());
          comm.await(comm.stream());
        });
  }
}
