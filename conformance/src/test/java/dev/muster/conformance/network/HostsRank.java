package dev.muster.conformance.network;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.UniqueId;
import dev.muster.conformance.real.Hosts;
import dev.muster.cuda.HostBackend;
import dev.muster.harness.jobs.StandardJob;
import java.time.Duration;

/** One rank of a case of {@link RealHostsTest}. It prints how it ended. */
final class HostsRank {
  static final String JOINED = "joined";
  static final String DONE = "done";

  /** What all ranks do between the join and the close. */
  enum Case {
    LATE,
    STEADY,
    LARGE_SEND,
    FIRST_SEND,
    MESH,
    MISMATCH,
    CYCLE,
    ABORT,
    SHRINK
  }

  private HostsRank() {}

  /** Takes a case, an id, the rank, the number of ranks, and the time-out in seconds or 0. */
  public static void main(String[] args) throws InterruptedException {
    Options usual = Options.defaults().root(Hosts.address(0) + ":29400");
    Duration timeout = Duration.ofSeconds(Long.parseLong(args[4]));
    try (Backend backend = HostBackend.open();
        Communicator comm =
            backend.join(
                UniqueId.parse(args[1]),
                Integer.parseInt(args[2]),
                Integer.parseInt(args[3]),
                timeout.isZero() ? usual : usual.timeout(timeout))) {
      Buffer small = comm.allocate(64);
      System.out.println(JOINED);
      play(Case.valueOf(args[0]), comm, small);
      System.out.println(DONE);
    } catch (MusterException e) {
      System.out.println(e.getMessage());
    }
  }

  private static void play(Case which, Communicator comm, Buffer small)
      throws InterruptedException {
    int rank = comm.rank();
    switch (which) {
      case LATE -> {
        Thread.sleep(Duration.ofSeconds(150L * rank));
        StandardJob.allReduce(comm, small, 0);
      }
      case STEADY -> reduceFor(comm, small, 20);
      case LARGE_SEND -> {
        transfer(comm, comm.allocate(32_000_000), 0, 1);
        StandardJob.allReduce(comm, small, 0);
      }
      case FIRST_SEND -> {
        Thread.sleep(Duration.ofSeconds(rank == 0 ? 0 : 5));
        transfer(comm, small, 1, 2);
      }
      case MESH -> stallInAMesh(comm);
      case MISMATCH -> {
        if (rank == 0) {
          comm.allReduce(small, small, 16, DataType.FLOAT32, ReduceOp.SUM, comm.stream());
        } else {
          comm.broadcast(small, small, 16, DataType.FLOAT32, 0, comm.stream());
        }
      }
      case CYCLE -> comm.receive(small, 7, DataType.INT8, (rank + 1) % comm.size(), comm.stream());
      case ABORT -> {
        if (rank == 1) {
          comm.abort("the disk is full");
        }
        comm.barrier();
      }
      case SHRINK -> shrinkAfterAFailure(comm, small);
    }
  }

  private static void reduceFor(Communicator comm, Buffer buffer, int rounds)
      throws InterruptedException {
    for (int round = 0; round < rounds; round++) {
      Thread.sleep(100L * comm.rank());
      StandardJob.allReduce(comm, buffer, round);
    }
  }

  private static void transfer(Communicator comm, Buffer buffer, int from, int to) {
    if (comm.rank() == from) {
      comm.send(buffer, buffer.size(), DataType.INT8, to, comm.stream());
    } else if (comm.rank() == to) {
      comm.receive(buffer, buffer.size(), DataType.INT8, from, comm.stream());
    }
  }

  private static void stallInAMesh(Communicator comm) throws InterruptedException {
    try (Communicator row = comm.split(comm.rank() / 2, comm.rank());
        Communicator column = comm.split(comm.rank() % 2, comm.rank())) {
      Buffer across = row.allocate(64);
      Buffer down = column.allocate(64);
      Thread.sleep(Duration.ofSeconds(comm.rank() == 6 ? 30 : 0));
      StandardJob.allReduce(row, across, 0);
      StandardJob.allReduce(column, down, 0);
    }
  }

  private static void shrinkAfterAFailure(Communicator comm, Buffer buffer)
      throws InterruptedException {
    try {
      reduceFor(comm, buffer, 1000);
    } catch (MusterException e) {
      System.out.println(e.getMessage());
      try (Communicator smaller = comm.shrink(Duration.ofSeconds(10))) {
        StandardJob.allReduce(smaller, smaller.allocate(64), 0);
        System.out.println("went on with " + smaller.size());
      }
    }
  }
}
