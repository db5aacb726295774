package dev.muster.core.bootstrap;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Origin;
import dev.muster.core.diagnosis.Diagnosis;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Phrases;
import dev.muster.core.wire.Message;
import java.time.Duration;
import java.util.BitSet;
import java.util.Optional;

/** Each mistake that a claim can show, in its own words. */
final class JoinFailures {
  private JoinFailures() {}

  /** How a claim conflicts with the server's own, if it does. */
  static Optional<Failure> conflict(int rank, int size, Message.Claim claim) {
    if (claim.version() != Message.VERSION) {
      return Optional.of(
          Failures.differ(
              NodeBootstrap.STEP,
              "protocol version",
              rank,
              Message.VERSION,
              claim.rank(),
              claim.version(),
              "Run the same version of Muster on every rank."));
    } else if (claim.size() != size) {
      return Optional.of(
          Failures.differ(
              NodeBootstrap.STEP,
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
        NodeBootstrap.STEP,
        "rank " + rank + " of this id is claimed twice",
        "Give every rank its own number, and every job its own id.");
  }

  static Failure stale(int generation) {
    return Failures.mismatch(
        NodeBootstrap.STEP,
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

  static Failure missingAtRoot(BitSet ranks, Duration timeout) {
    return missing(
        ranks,
        timeout,
        "Start every rank with the same id and root, which must name rank 0's host, or raise MUSTER_TIMEOUT.");
  }

  private static Failure missing(BitSet ranks, Duration timeout, String remedy) {
    return Failures.by(
        ranks.nextSetBit(0),
        Result.TIMEOUT,
        NodeBootstrap.STEP,
        Phrases.ranks(ranks) + " never came (waited " + Phrases.of(timeout) + ")",
        remedy);
  }

  /** A rank has gone without a word. */
  static Origin death(int rank) {
    return new Origin(Failures.death(rank, NodeBootstrap.STEP), Origin.Loss.RANK);
  }

  static Failure silence(JoinContext context, int rank) {
    return Diagnosis.ofSilence(rank, NodeBootstrap.STEP, context.settings().timeout());
  }
}
