package dev.muster.sim.memory;

import dev.muster.sim.Violation;

/** An access that would fault. Whoever made it decides what that does to the process or context. */
public final class BadAccess extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Violation.Kind kind;

  public BadAccess(Violation.Kind kind, String message) {
    super(message, null, false, false);
    this.kind = kind;
  }

  /** An access to {@code address}, which has this problem. */
  public static BadAccess at(long address, Violation.Kind kind, String problem) {
    return new BadAccess(kind, "0x" + Long.toHexString(address) + ", which " + problem);
  }

  /** Throws unless an address is a multiple of {@code alignment}, a power of two. */
  public static void checkAligned(long address, int alignment) {
    if ((address & (alignment - 1)) != 0) {
      throw at(address, Violation.Kind.MISALIGNED, "is not a multiple of " + alignment);
    }
  }

  public Violation.Kind kind() {
    return kind;
  }
}
