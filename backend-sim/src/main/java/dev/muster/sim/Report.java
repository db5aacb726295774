package dev.muster.sim;

import dev.muster.Internal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What a simulation did.
 *
 * @param traceHash 16 hex digits that digest which thread made which call in what order. One seed
 *     gives one. Empty if the run was free-running
 * @param calls the number of platform calls, control-word accesses and monitor operations
 * @param time the virtual time at the end
 * @param leaks what processes still held when they exited. A killed process has none
 * @param names the names that processes made and that are still in a file system
 * @param freeDeviceMemory the free bytes of each GPU, in the machine's order
 */
public record Report(
    String traceHash,
    long calls,
    Duration time,
    Optional<Hang> hang,
    List<Uncaught> uncaught,
    List<Violation> violations,
    List<Held> leaks,
    List<Held> names,
    List<Long> freeDeviceMemory,
    List<LogLine> log) {

  /** What ended a thread, a kernel's stand-in or a timed action. */
  public record Uncaught(String process, String thread, Throwable thrown) {
    /** It may gain components. */
    @Internal
    public Uncaught {}
  }

  /** A line given to a process's logger, at a virtual time. */
  public record LogLine(String process, System.Logger.Level level, String message, long nanos) {
    /** It may gain components. */
    @Internal
    public LogLine {}
  }

  /** Copies the lists. */
  @Internal
  public Report {
    uncaught = List.copyOf(uncaught);
    violations = List.copyOf(violations);
    leaks = List.copyOf(leaks);
    names = List.copyOf(names);
    freeDeviceMemory = List.copyOf(freeDeviceMemory);
    log = List.copyOf(log);
  }

  /** One entry for each hang, uncaught exception, violation, leak and name left. */
  public List<String> problems() {
    var problems = new ArrayList<String>();
    hang.ifPresent(found -> problems.add("hang: " + found));
    for (Uncaught one : uncaught) {
      problems.add("uncaught on " + one.thread() + " of " + one.process() + ": " + one.thrown());
    }
    violations.forEach(violation -> problems.add("violation: " + violation));
    leaks.forEach(leak -> problems.add("leak: " + leak));
    names.forEach(name -> problems.add("left behind: " + name));
    return problems;
  }

  /**
   * Returns this report if there are no {@link #problems}.
   *
   * @throws AssertionError that lists them, with the first uncaught exception as its cause
   */
  public Report requireClean() {
    List<String> problems = problems();
    if (problems.isEmpty()) {
      return this;
    }
    throw new AssertionError(
        String.join("\n", problems), uncaught.isEmpty() ? null : uncaught.getFirst().thrown());
  }
}
