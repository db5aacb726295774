package dev.muster.sim.memory;

import dev.muster.sim.Violation;
import java.util.ArrayList;
import java.util.List;

/** An access that would fault. Whoever made it decides what that does to the process or context. */
public final class BadAccess extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Violation.Kind kind;

  public BadAccess(Violation.Kind kind, String message) {
    super(message, null, true, false);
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

  /** Adds where the memory was allocated and, if it was, where it was freed. */
  public BadAccess in(Mapping mapping) {
    mapping.sites().forEach(this::addSuppressed);
    return this;
  }

  /** The stacks of the memory's life, and then that of its use. */
  public List<Violation.Stack> stacks(Throwable use) {
    List<Violation.Stack> stacks = new ArrayList<>();
    for (Throwable site : getSuppressed()) {
      stacks.add(Violation.Stack.of(String.valueOf(site.getMessage()), site));
    }
    stacks.add(Violation.Stack.of("used", use));
    return stacks;
  }

  public Violation.Kind kind() {
    return kind;
  }
}
