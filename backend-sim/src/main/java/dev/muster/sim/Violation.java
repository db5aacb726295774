package dev.muster.sim;

import dev.muster.Internal;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A use of the platform whose outcome on a real machine is a crash, or undefined.
 *
 * @param process the name of the process that did it
 * @param nanos the virtual time
 * @param stacks the calls that led to it, such as both sides of a race
 */
public record Violation(Kind kind, String process, String message, long nanos, List<Stack> stacks) {
  /** Copies the list. */
  @Internal
  public Violation {
    stacks = List.copyOf(stacks);
  }

  /**
   * Where a call was made.
   *
   * @param label what the call did, such as {@code freed}
   * @param frames innermost first, without those of the simulator, the harness and the JDK
   */
  public record Stack(String label, List<StackTraceElement> frames) {
    private static final Pattern HIDDEN =
        Pattern.compile(
            "(dev\\.muster\\.sim\\.(gpu|memory|os|process|race|sched)|dev\\.muster\\.platform"
                + "|dev\\.muster\\.harness\\.(probe|process|concurrent)|org\\.junit|java|jdk)\\..*"
                + "|dev\\.muster\\.harness\\.(SimulatedJob|junit\\.SimulatedExtension).*|.*\\$Proxy\\d+");

    /** Copies the list. */
    @Internal
    public Stack {
      frames = List.copyOf(frames);
    }

    /** The stack at which {@code site} was made. */
    @Internal
    public static Stack of(String label, Throwable site) {
      return new Stack(
          label,
          Stream.of(site.getStackTrace())
              .filter(frame -> !HIDDEN.matcher(frame.getClassName()).matches())
              .toList());
    }

    @Override
    public String toString() {
      return frames.stream()
          .map(frame -> "\n      at " + frame)
          .collect(Collectors.joining("", label + ":", ""));
    }
  }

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
    /** Two accesses touched the same bytes, one of them writing, with nothing to order them. */
    DATA_RACE,
    /** The output of an operation that had failed was read before anything wrote it again. */
    FAILED_DATA,
    /** Any other use that the platform's contract leaves undefined. */
    UNDEFINED_USE
  }

  @Override
  public String toString() {
    return stacks.stream()
        .map(stack -> "\n  " + stack)
        .collect(Collectors.joining("", kind + " in " + process + ": " + message, ""));
  }
}
