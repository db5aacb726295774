package dev.muster.core.memory;

/** How far one communicator's operations have come, by their tickets. Any thread may ask. */
public interface Tickets {
  /** Up to this ticket, operations no longer touch memory. */
  long ended();

  /** Throws the job's failure if the operation with this ticket has failed, or may yet. */
  void requireSuccess(long ticket);

  /** Whether a peer that was stopped in the middle of a failed operation may yet go on writing. */
  default boolean mayStillWrite() {
    return false;
  }
}
