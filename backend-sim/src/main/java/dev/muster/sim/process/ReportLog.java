package dev.muster.sim.process;

import dev.muster.sim.Held;
import dev.muster.sim.Report;
import dev.muster.sim.Violation;
import java.util.ArrayList;
import java.util.List;

/** What a simulation has to report, in the order in which it happened. */
public final class ReportLog {
  /** The most entries of each sort, so that a loop cannot fill the heap. */
  private static final int MOST = 100_000;

  private final List<Violation> violations = new ArrayList<>();
  private final List<Report.Uncaught> uncaught = new ArrayList<>();
  private final List<Report.LogLine> log = new ArrayList<>();
  private final List<Held> leaks = new ArrayList<>();
  private final boolean keepsStacks;

  public ReportLog(boolean keepsStacks) {
    this.keepsStacks = keepsStacks;
  }

  /** Whether calls record their stacks, in case a violation comes to show them. */
  boolean keepsStacks() {
    return keepsStacks;
  }

  public void add(Violation violation) {
    append(violations, violation);
  }

  public void add(Report.Uncaught thrown) {
    append(uncaught, thrown);
  }

  public void add(Report.LogLine line) {
    append(log, line);
  }

  public void addLeaks(List<Held> held) {
    leaks.addAll(held);
  }

  public List<Violation> violations() {
    return List.copyOf(violations);
  }

  public List<Report.Uncaught> uncaught() {
    return List.copyOf(uncaught);
  }

  public List<Report.LogLine> log() {
    return List.copyOf(log);
  }

  public List<Held> leaks() {
    return List.copyOf(leaks);
  }

  private static <T> void append(List<T> list, T entry) {
    if (list.size() < MOST) {
      list.add(entry);
    }
  }
}
