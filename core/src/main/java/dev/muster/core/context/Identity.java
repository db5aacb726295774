package dev.muster.core.context;

import dev.muster.Failure;
import dev.muster.Options;
import java.util.List;

/**
 * A communicator's name, and how its ranks are known in the job that they first joined.
 *
 * @param jobRanks each rank's number there; empty for that job itself
 */
public record Identity(String name, List<Integer> jobRanks, Family family) {
  /** The name of a communicator that was given none, and was not made from another. */
  public static final String WORLD = "world";

  public static Identity ofJob(Options options) {
    return new Identity(options.name().orElse(WORLD), List.of(), new Family());
  }

  /** That of a communicator made of some of this one's ranks. */
  public Identity derive(String childName, List<Integer> ranks) {
    return new Identity(childName, ranks.stream().map(this::jobRank).toList(), family);
  }

  public int jobRank(int rank) {
    return jobRanks.isEmpty() ? rank : jobRanks.get(rank);
  }

  /** Says in which communicator a failure's ranks count, unless there is only the one. */
  Failure label(Failure failure) {
    int culprit = failure.culprit().orElse(-1);
    boolean renumbered = culprit >= 0 && culprit < jobRanks.size();
    String jobRank = renumbered ? "rank " + jobRank(culprit) + " of the job" : "";
    String detail =
        failure.detail().contains(jobRank)
            ? failure.detail()
            : failure.detail() + " (rank " + culprit + " is " + jobRank + ")";
    return new Failure(
        failure.code(),
        failure.culprit(),
        failure.step(),
        detail,
        failure.nativeCall(),
        failure.remedy(),
        name.equals(WORLD) ? "" : name,
        failure.history());
  }
}
