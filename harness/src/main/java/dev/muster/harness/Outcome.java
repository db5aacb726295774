package dev.muster.harness;

import dev.muster.Failure;
import dev.muster.Internal;
import dev.muster.Link;
import dev.muster.Phase;
import dev.muster.Result;
import dev.muster.Ring;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * How one rank ended.
 *
 * @param rank which
 * @param ending how
 * @param failure Muster's account, if a {@link dev.muster.MusterException} is behind it
 * @param message the cause in words, or an empty string
 * @param endedNanos when its code returned or threw, by the platform's clock
 * @param joined what its last {@link Rank#join} gave, if one succeeded
 */
public record Outcome(
    int rank,
    Ending ending,
    Optional<Failure> failure,
    String message,
    long endedNanos,
    Optional<Joined> joined) {
  /** It may gain components. */
  @Internal
  public Outcome {}

  /** The ways in which a rank ends. */
  public enum Ending {
    /** Its code returned. */
    SUCCEEDED,
    /** Its code, or closing its backend, threw an exception. */
    FAILED,
    /** An assertion in its code failed, or it threw what only a bug throws. */
    WRONG,
    /** Its process was killed first. */
    KILLED,
    /** It never came. */
    ABSENT,
    /** It was still running when the run was given up. */
    UNFINISHED
  }

  /**
   * What a communicator said of itself.
   *
   * @param ring empty, but for rank 0, in a job of more ranks than a host can have
   * @param links with the network links that it had made by its last named point
   */
  public record Joined(
      int generation,
      Ring ring,
      List<Link> links,
      boolean ringDirect,
      List<Phase> phases,
      Optional<String> network) {
    /** Copies the lists. */
    @Internal
    public Joined {
      links = List.copyOf(links);
      phases = List.copyOf(phases);
    }
  }

  /** A rank whose code did not end by itself. */
  @Internal
  public static Outcome cutShort(int rank, Ending ending) {
    return new Outcome(rank, ending, Optional.empty(), "", 0, Optional.empty());
  }

  /** Whether its code returned. */
  public boolean succeeded() {
    return ending == Ending.SUCCEEDED;
  }

  /**
   * One word for it: the name of its {@link Result} if it has one, and else of its {@link Ending}.
   */
  public String label() {
    return failure
        .map(known -> known.code().name())
        .orElse(succeeded() ? Result.SUCCESS.name() : ending.name());
  }

  /** The rank that it blames. */
  public OptionalInt culprit() {
    return failure.map(Failure::culprit).orElse(OptionalInt.empty());
  }

  @Override
  public String toString() {
    return "rank "
        + rank
        + ": "
        + label()
        + (culprit().isPresent() ? ", blaming rank " + culprit().getAsInt() : "")
        + (message.isEmpty() ? "" : ": " + message);
  }
}
