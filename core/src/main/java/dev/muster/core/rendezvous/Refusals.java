package dev.muster.core.rendezvous;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.core.control.Message;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Phrases;
import java.time.Duration;
import java.util.BitSet;
import java.util.Optional;

/** Each mistake that a claim can show, in its own words. */
public final class Refusals {
  private Refusals() {}

  /** How a claim conflicts with the host's own, if it does. */
  static Optional<Failure> conflict(int rank, int size, Message.Claim claim) {
    if (claim.version() != Message.VERSION) {
      return Optional.of(
          differ(
              "protocol version",
              rank,
              Message.VERSION,
              claim.rank(),
              claim.version(),
              "Run the same version of Muster on every rank."));
    } else if (claim.size() != size) {
      return Optional.of(
          differ(
              "rank count",
              rank,
              size,
              claim.rank(),
              claim.size(),
              "Give every rank the same count, and every job its own id."));
    }
    return Optional.empty();
  }

  static Failure duplicate(int rank) {
    return Failures.mismatch(
        Rendezvous.STEP,
        "rank " + rank + " of this id is claimed twice",
        "Give every rank its own number, and every job its own id.");
  }

  static Failure stale(int generation) {
    return Failures.mismatch(
        Rendezvous.STEP,
        "generation " + generation + " of this id has been superseded by a later one",
        "The job has restarted without this rank: exit, or join its present generation.");
  }

  static Failure missing(BitSet ranks, Duration timeout) {
    return missing(
        ranks,
        timeout,
        "Start every rank with the same id, or raise MUSTER_TIMEOUT. Ranks on other hosts need MUSTER_ROOT;"
            + " in other network namespaces, that or a shared directory in MUSTER_SOCKET_DIR.");
  }

  public static Failure missingAtRoot(BitSet ranks, Duration timeout) {
    return missing(
        ranks,
        timeout,
        "Start every rank with the same id and root, which must name rank 0's host, or raise MUSTER_TIMEOUT.");
  }

  private static Failure missing(BitSet ranks, Duration timeout, String remedy) {
    return Failures.by(
        ranks.nextSetBit(0),
        Result.TIMEOUT,
        Rendezvous.STEP,
        Phrases.ranks(ranks) + " never came (waited " + Phrases.of(timeout) + ")",
        remedy);
  }

  private static Failure differ(
      String field, int rank, int value, int other, int otherValue, String remedy) {
    return Failures.mismatch(
        Rendezvous.STEP,
        "the "
            + field
            + " is "
            + value
            + " on rank "
            + rank
            + " but "
            + otherValue
            + " on rank "
            + other,
        remedy);
  }
}
