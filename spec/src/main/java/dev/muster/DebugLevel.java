package dev.muster;

/** How much Muster logs: the values of {@code NCCL_DEBUG}. */
public enum DebugLevel {
  /** Nothing. */
  NONE,
  /** Warnings. */
  WARN,
  /** Also bus ids, buffer size, link kinds and the ring-direct flag. */
  INFO,
  /** As {@link #INFO}, and a warning ends the process. */
  ABORT
}
