package dev.muster.harness.jobs;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.ReduceOp;
import dev.muster.harness.Rank;
import dev.muster.harness.RankCode;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;

/**
 * The job that {@code muster run} and {@code muster sweep} share: join, barrier, all-gather, an
 * all-reduce on Muster's buffers and one on foreign memory, and close. Every byte is checked.
 *
 * <p>It names the points {@code @joined}, {@code @reducing} (twice, each between the enqueuing of
 * an all-reduce and the wait for it) and {@code @closing}.
 *
 * @param bytes the size of each all-reduce, a positive multiple of 4
 */
public record StandardJob(long bytes) implements RankCode {
  private static final int CHUNK = 1 << 18;
  private static final byte[] SILENCE = {};

  private interface Transfer {
    void move(long offset, MemorySegment values);
  }

  /** Checks the size. */
  public StandardJob {
    if (bytes <= 0 || bytes % Float.BYTES != 0) {
      throw new IllegalArgumentException(
          "an all-reduce of floats needs a positive multiple of 4 bytes, not " + bytes);
    }
  }

  @Override
  public void run(Rank rank) {
    try (Communicator comm = rank.join()) {
      rank.point("joined");
      failingForGood(comm, () -> useOwnBuffers(rank, comm));
      try (ForeignMemory memory = new ForeignMemory(rank.platform(), comm, bytes)) {
        failingForGood(
            comm, () -> reduce(rank, comm, 1, memory.address(), memory::write, memory::read));
        rank.point("closing");
      }
    }
  }

  /**
   * One checked all-reduce of a whole buffer, in place, with values that differ by round.
   *
   * @throws AssertionError if an element is wrong
   */
  public static void allReduce(Communicator comm, Buffer buffer, int round) {
    long count = buffer.size() / Float.BYTES;
    fill(comm, round, count, buffer::write);
    comm.allReduce(buffer, buffer, count, DataType.FLOAT32, ReduceOp.SUM, comm.stream());
    comm.await(comm.stream());
    check(comm, round, count, buffer::read);
  }

  private void useOwnBuffers(Rank rank, Communicator comm) {
    comm.barrier();
    gather(comm);
    try (Buffer buffer = comm.allocate(bytes)) {
      reduce(rank, comm, 0, buffer.address(), buffer::write, buffer::read);
    }
  }

  /** Once a call has failed, the health query and the next call must give the same failure. */
  private static void failingForGood(Communicator comm, Runnable calls) {
    try {
      calls.run();
    } catch (MusterException first) {
      Failure known =
          comm.failure().orElseThrow(() -> new AssertionError("healthy after " + first, first));
      try {
        comm.barrier();
      } catch (MusterException next) {
        if (next.code() == known.code() && next.culprit().equals(known.culprit())) {
          throw first;
        }
        throw new AssertionError(
            "the failure changed from " + known.message() + " to " + next, next);
      }
      throw new AssertionError("a barrier succeeded after " + first, first);
    }
  }

  private void reduce(
      Rank rank, Communicator comm, int round, long address, Transfer write, Transfer read) {
    long count = bytes / Float.BYTES;
    fill(comm, round, count, write);
    comm.allReduce(address, address, count, DataType.FLOAT32, ReduceOp.SUM, comm.stream());
    rank.point("reducing");
    comm.await(comm.stream());
    check(comm, round, count, read);
  }

  private static void gather(Communicator comm) {
    List<byte[]> all = comm.allGather(greeting(comm.rank(), comm.size()));
    for (int peer = 0; peer < comm.size(); peer++) {
      if (all.size() != comm.size() || !Arrays.equals(all.get(peer), greeting(peer, comm.size()))) {
        throw new AssertionError("wrong data: the all-gather mangled the value of rank " + peer);
      }
    }
  }

  /** In a job larger than a host, only a host's worth of ranks speak: all hear all that is said. */
  private static byte[] greeting(int rank, int ranks) {
    if (rank % Math.ceilDiv(ranks, Backend.MAX_RANKS) != 0) {
      return SILENCE;
    }
    return ("rank " + rank + "!".repeat(rank % 5)).getBytes(StandardCharsets.UTF_8);
  }

  private static void fill(Communicator comm, int round, long count, Transfer write) {
    for (long start = 0; start < count; start += CHUNK) {
      float[] values = new float[(int) Math.min(CHUNK, count - start)];
      for (int i = 0; i < values.length; i++) {
        values[i] = value(round, comm.rank(), start + i);
      }
      write.move(start * Float.BYTES, MemorySegment.ofArray(values));
    }
  }

  private static void check(Communicator comm, int round, long count, Transfer read) {
    int ranks = comm.size();
    for (long start = 0; start < count; start += CHUNK) {
      float[] sums = new float[(int) Math.min(CHUNK, count - start)];
      read.move(start * Float.BYTES, MemorySegment.ofArray(sums));
      for (int i = 0; i < sums.length; i++) {
        float expected = height(round, ranks, start + i) - height(round, 0, start + i);
        if (Float.compare(sums[i], expected) != 0) {
          throw new AssertionError(
              "wrong data: element %d of all-reduce %d is %s, not %s"
                  .formatted(start + i, round + 1, sums[i], expected));
        }
      }
    }
  }

  /** Small integers add exactly in any order, and differences have a sum that is quick to tell. */
  private static float value(int round, int rank, long index) {
    return height(round, rank + 1, index) - height(round, rank, index);
  }

  private static float height(int round, int rank, long index) {
    long mixed = (index + 1 + ((long) rank << 40) + ((long) round << 57)) * 0x9E3779B97F4A7C15L;
    mixed = (mixed ^ (mixed >>> 32)) * 0xD6E8FEB86659FD93L;
    return (float) (mixed >> 54);
  }
}
