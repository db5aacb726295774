package dev.muster.core.diagnosis;

import dev.muster.Failure;
import dev.muster.core.support.Failures;
import java.util.List;
import java.util.Optional;

/** Finds and words the ways in which two ranks' calls do not fit. */
public final class Mismatches {
  private static final String REMEDY = "Make the same calls in the same order on every rank.";

  private Mismatches() {}

  /** The first field in which two ranks' calls differ. Each list has names and values in turn. */
  public static Optional<Failure> ofFields(
      String step, int rank, List<String> fields, int peer, List<String> peerFields) {
    if (rank > peer) {
      return ofFields(step, peer, peerFields, rank, fields);
    }
    for (int i = 1; i < Math.min(fields.size(), peerFields.size()); i += 2) {
      if (!fields.get(i).equals(peerFields.get(i))) {
        String field = i == 1 ? fields.get(0) : fields.get(i - 1) + " of the " + fields.get(1);
        return Optional.of(
            Failures.differ(step, field, rank, fields.get(i), peer, peerFields.get(i), REMEDY));
      }
    }
    return Optional.empty();
  }

  /** Two stream operations of which each needs a later one of the other rank can never end. */
  public static Optional<Failure> ofOrder(String step, Position one, Position other) {
    if (one.rank() > other.rank()) {
      return ofOrder(step, other, one);
    }
    if (!one.onStream()
        || !other.onStream()
        || !one.needsMoreThan(other)
        || !other.needsMoreThan(one)) {
      return Optional.empty();
    }
    return Optional.of(
        Failures.mismatch(
            step,
            "ranks wait for each other in a cycle: rank "
                + one.rank()
                + " is in "
                + one.call()
                + ", but rank "
                + other.rank()
                + " is in "
                + other.call(),
            "Order the calls so that each send meets its receive, or put them in one exchange."));
  }
}
