package dev.muster.harness.fault;

/** The families of fault that a sweep can try. */
public enum FaultKind {
  /** Each error that a call can return, once. */
  ERROR,
  /** Each error that a call can return, from then on. */
  LASTING_ERROR,
  /** Short reads and writes. */
  SHORT,
  /** A thread held up for a part of the time-out. */
  DELAY,
  /** A process that stops, or a thread held up past the time-out. */
  STALL,
  /** {@code SIGKILL}. */
  KILL,
  /** {@code SIGTERM}, then {@code SIGKILL}. */
  TERMINATE,
  /** An interrupt of the rank's thread. */
  INTERRUPT,
  /** A rank that comes late, too late or never. */
  ARRIVAL,
  /** A GPU lost for good. */
  LOSE_GPU,
  /** Meddling from outside the job. */
  INTRUDE,
  /** The reset of a host's connections. */
  RESET,
  /** A host cut off, for a moment or for good. */
  PARTITION,
  /** A host lost without a word. */
  LOSE_HOST
}
