package dev.muster.core.collective;

/** One rank's part in an operation, as rounds of steps. A new algorithm starts here. */
interface Algorithm {
  default Program.Party party() {
    return Program.Party.ALL;
  }

  /** The other ranks, where they take part in pairs. */
  default int[] partners() {
    return new int[0];
  }

  /** At least 1. */
  long rounds();

  void write(long round, Script script);

  /** Writes a barrier between all ranks that take part. */
  default void fence(Script script) {
    script.barrier();
  }
}
