package dev.muster.sim.race;

import java.util.Arrays;
import java.util.function.BiConsumer;

/**
 * Finds the races in one host's memory, whichever way this run happened to take them.
 *
 * <p>All threads of the host share one timeline, because they can tell each other things in ways
 * that the simulator cannot see, such as through a Java field. So no order between threads is ever
 * missed, and a race between two threads is never reported.
 */
public final class RaceDetector {
  private final Timeline host = new Timeline(this, Timeline.NOTHING, null);
  private final BiConsumer<Accessor, Accessor> reporter;

  /** The last epoch of each component of the vector clocks. */
  private int[] latest = {};

  private boolean collectiveFailed;

  /** {@code reporter} is told of each race: first the earlier side, then the later. */
  public RaceDetector(BiConsumer<Accessor, Accessor> reporter) {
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
      reporter.accept(earlier, later);
    }
  }
}
