package dev.muster.sim.race;

import dev.muster.sim.Violation;
import java.util.Arrays;

/**
 * Finds the races in one host's memory, whichever way this run happened to take them.
 *
 * <p>All threads of the host share one timeline, because they can tell each other things in ways
 * that the simulator cannot see, such as through a Java field. So no order between threads is ever
 * missed, and a race between two threads is never reported.
 */
public final class RaceDetector {
  private final Timeline host = new Timeline(this, Timeline.NOTHING, null);
  private final Reporter reporter;

  /** The last epoch of each component of the vector clocks. */
  private int[] latest = {};

  private boolean collectiveFailed;

  /** Is told of each pair of accesses that should not have been made. */
  public interface Reporter {
    void report(Violation.Kind kind, Accessor earlier, Accessor later);
  }

  public RaceDetector(Reporter reporter) {
    this.reporter = reporter;
  }

  /** What the host's threads know. */
  public Timeline host() {
    return host;
  }

  /** Puts every access so far before all that the host does next, as when work is cancelled. */
  public void orderAll() {
    host.learn(latest.clone());
  }

  /**
   * Notes that a collective gave up. Its peers may then go on using memory that its caller has
   * taken back, so from now on the accesses of collectives are not reported.
   */
  public void collectiveFailed() {
    collectiveFailed = true;
  }

  /**
   * Begins an epoch for someone who knows {@code clock}, and returns its component. Whoever knows
   * the last epoch of a component may carry it on, which keeps clocks about as long as the number
   * of things that run at once.
   */
  int beginEpoch(int[] clock) {
    int component = 0;
    while (component < clock.length && clock[component] != latest[component]) {
      component++;
    }
    if (component == clock.length) {
      component = latest.length;
      latest = Arrays.copyOf(latest, component + 1);
    }
    latest[component]++;
    return component;
  }

  int latest(int component) {
    return latest[component];
  }

  void report(Accessor earlier, Accessor later) {
    if (!collectiveFailed || !(earlier.isCollective() || later.isCollective())) {
      reporter.report(Violation.Kind.DATA_RACE, earlier, later);
    }
  }

  void reportFailedData(Accessor aborted, Accessor reader) {
    reporter.report(Violation.Kind.FAILED_DATA, aborted, reader);
  }
}
