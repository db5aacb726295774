package dev.muster.sim;

import dev.muster.Internal;

/**
 * A use of the platform whose outcome on a real machine is a crash, or undefined.
 *
 * @param process the name of the process that did it
 * @param nanos the virtual time
 */
public record Violation(Kind kind, String process, String message, long nanos) {
  /** It may gain components. */
  @Internal
  public Violation {}

  /** What was done. */
  public enum Kind {
    /** An address that the process never had, or that this processor cannot reach, was touched. */
    UNMAPPED_MEMORY,
    /** Memory was touched or opened after it was freed, unmapped or closed. */
    FREED_MEMORY,
    /** An address of another process was touched. */
    FOREIGN_MEMORY,
    /** A device touched memory to which it was not given access. */
    NO_ACCESS,
    /** An access began inside a mapping and ran past its end. */
    OUT_OF_BOUNDS,
    /** A word or element was not aligned. */
    MISALIGNED,
    /** A mapped page lay past the end of its file, or the file system had no room for it. */
    BUS_ERROR,
    /** Device memory was freed while another process had it open. */
    FREED_WHILE_OPEN,
    /** Two steps touched the same bytes, one of them writing, with nothing to order them. */
    DATA_RACE,
    /** Any other use that the platform's contract leaves undefined. */
    UNDEFINED_USE
  }

  @Override
  public String toString() {
    return kind + " in " + process + ": " + message;
  }
}
