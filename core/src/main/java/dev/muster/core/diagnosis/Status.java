package dev.muster.core.diagnosis;

import java.util.List;

/**
 * What one rank is doing in one communicator. A <i>chain</i> is a list of these in which each rank
 * waits for the next.
 *
 * @param jobRank its number in the job that it first joined
 * @param awaited the rank that it waits for, if it is {@link State#WAITING}
 * @param call the call that it is in or else its last, or nothing if that is not known
 * @param collective the number of that call among the collectives, or 0 for a transfer
 * @param idleNanos how long ago that call last got further, or {@link #NEVER}
 * @param history its last operations, oldest first. Only the end of a chain keeps them
 */
public record Status(
    String communicator,
    int rank,
    int jobRank,
    State state,
    int awaited,
    String call,
    long collective,
    long idleNanos,
    List<String> history) {
  /** For {@link #idleNanos}. */
  public static final long NEVER = Long.MAX_VALUE / 2;

  /** The states. */
  public enum State {
    /** It is in the program's own code, or stuck in a call that should not wait. */
    RUNNING,
    /** It has made the call, but its GPU has not reached it or does not answer. */
    ON_DEVICE,
    /** It waits for another rank. */
    WAITING,
    /** It waits in another communicator, where the next status is its own. */
    ELSEWHERE,
    /** It waits for the others of its node to join, and will itself name any that do not. */
    JOINING,
    /** Its control loop does not answer. */
    SILENT,
    /** It has closed the communicator. */
    CLOSED
  }

  public boolean isOf(String otherCommunicator, int otherRank) {
    return rank == otherRank && communicator.equals(otherCommunicator);
  }

  /** The same, as it stands so much later and in the middle of a chain or at its end. */
  public Status aged(long nanos, boolean last) {
    long idle = Math.min(NEVER, idleNanos + nanos);
    List<String> kept = last ? history : List.of();
    return new Status(communicator, rank, jobRank, state, awaited, call, collective, idle, kept);
  }
}
