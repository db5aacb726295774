package dev.muster.standin.wire;

/** The messages that are not calls. Each names the words that it carries. */
public enum Notice {
  /**
   * Opens a process's connection, with /proc/self/mem: {@code &environ}, the pid it forked from.
   * The result is its own pid, as the simulator sees it.
   */
  PROCESS,
  /** Opens a thread's connection: its id. */
  THREAD,
  /**
   * Opens the connection of a thread that {@link ProgramOrder#START_THREAD} made: its id, the
   * ticket.
   */
  CALLBACK,
  /** An order was carried out: its result. */
  DONE,
  /** The process is exiting of its own accord. */
  EXIT,
  /** The process is dying: the thread, the signal, the address. It has a stack. */
  CRASH,
  /** The answer to {@link ProgramOrder#SAMPLE}: the thread. It has a stack. */
  SAMPLE,
  /** Hands over a socket that listens in another network namespace. */
  NAMESPACE,
  /** Opens a supervisor's connection: its number. */
  SUPERVISOR,
  /** The supervisor's program could not be started: errno. */
  NOT_STARTED,
  /** The supervisor's program has ended: its status, and its signal or 0. */
  ENDED;

  /** Its number on the wire, below those of functions. */
  @SuppressWarnings("EnumOrdinal") // The C is generated from these.
  public long number() {
    return -1L - ordinal();
  }
}
