package dev.muster.harness.jobs;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.harness.RankCode;
import java.time.Duration;

/**
 * Jobs that make one communicator from another, and check an all-reduce in it. Each names the point
 * {@code @joined}.
 */
public enum RegroupJob {
  /** Splits the ranks into odd and even. */
  SPLIT,

  /**
   * All-reduces, and after any failure has the survivors shrink and all-reduce again. It still ends
   * with that first failure, which is what a run is judged by.
   */
  SHRINK;

  private static final Duration PATIENCE = Duration.ofMillis(250);

  /** The ranks' code, for all-reduces of this size. */
  public RankCode code(long bytes) {
    return rank -> {
      try (Communicator comm = rank.join()) {
        rank.point("joined");
        if (this == SPLIT) {
          useParts(comm, bytes);
        } else {
          outliveFailure(comm, bytes);
        }
      }
    };
  }

  private static void useParts(Communicator comm, long bytes) {
    int parity = comm.rank() % 2;
    Communicator part = comm.split(parity, 0);
    try (part) {
      reduce(part, bytes);
    } catch (MusterException e) {
      // A run knows ranks by their first numbers.
      Failure failure = e.failure();
      throw new MusterException(
          new Failure(
              failure.code(),
              failure.culprit().stream().map(rank -> 2 * rank + parity).findFirst(),
              failure.step(),
              failure.detail(),
              failure.nativeCall(),
              failure.remedy(),
              failure.communicator(),
              failure.history()),
          e);
    }
  }

  private static void outliveFailure(Communicator comm, long bytes) {
    try {
      reduce(comm, bytes);
    } catch (MusterException first) {
      try (Communicator smaller = comm.shrink(PATIENCE)) {
        reduce(smaller, bytes);
      } catch (MusterException second) {
        first.addSuppressed(second);
      }
      throw first;
    }
  }

  private static void reduce(Communicator comm, long bytes) {
    try (Buffer buffer = comm.allocate(bytes)) {
      StandardJob.allReduce(comm, buffer, 0);
    }
  }
}
