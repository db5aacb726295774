package dev.muster.sim.race;

import java.util.Arrays;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Something whose accesses happen one after another, with its vector clock: a kernel, one block of
 * a kernel, a copy, or the host. Timelines are ordered only by {@link #fork}, {@link #join} and the
 * words that they release and acquire. One that is no longer needed is simply dropped.
 */
public final class Timeline {
  static final int[] NOTHING = {};
  private static final int NONE = -1;

  private final RaceDetector detector;
  private @Nullable Accessor accessor;

  /** For each component, the last epoch that happened before now. Arrays are never changed. */
  private int[] clock;

  /** The epoch of the accesses that no other timeline has been told of, if there are any. */
  private int component = NONE;

  private int epoch;

  Timeline(RaceDetector detector, int[] clock, @Nullable Accessor accessor) {
    this.detector = detector;
    this.clock = clock;
    this.accessor = accessor;
  }

  /** A timeline that begins after all that this one has done, and goes on beside it. */
  public Timeline fork() {
    return new Timeline(detector, publish(), accessor);
  }

  /** As {@link #fork()}, for a part of the same work that has a name, such as {@code block 3}. */
  public Timeline fork(Supplier<String> part) {
    Accessor whole = accessor();
    return fork().actAs(whole.named(() -> part.get() + " of " + whole.name().get()));
  }

  /** Says who makes its accesses. */
  public Timeline actAs(Accessor who) {
    accessor = who;
    return this;
  }

  /** Has its next accesses count as asked for at this time. */
  public Timeline askedAt(long nanos) {
    return actAs(accessor().at(nanos));
  }

  /** Puts all that another timeline has done so far before what this one does next. */
  public void join(Timeline other) {
    learn(other.publish());
  }

  Accessor accessor() {
    return Objects.requireNonNull(accessor, "this timeline makes no accesses");
  }

  RaceDetector detector() {
    return detector;
  }

  /** Stamps an access that is made now. */
  AccessHistory.Stamp stamp() {
    if (component == NONE) {
      component = detector.beginEpoch(clock);
      epoch = detector.latest(component);
    }
    return new AccessHistory.Stamp(component, epoch);
  }

  boolean isAfter(AccessHistory.Stamp stamp) {
    int other = stamp.component();
    return other == component || (other < clock.length && stamp.epoch() <= clock[other]);
  }

  /** Ends the epoch, and returns a clock that includes it. */
  int[] publish() {
    if (component != NONE) {
      clock = Arrays.copyOf(clock, Math.max(clock.length, component + 1));
      clock[component] = epoch;
      component = NONE;
    }
    return clock;
  }

  void learn(int[] other) {
    clock = merge(clock, other);
  }

  /** The later of two clocks in each component. It makes an array only if neither will do. */
  static int[] merge(int[] one, int[] other) {
    if (covers(one, other)) {
      return one;
    } else if (covers(other, one)) {
      return other;
    }
    int[] both = Arrays.copyOf(one, Math.max(one.length, other.length));
    for (int i = 0; i < other.length; i++) {
      both[i] = Math.max(both[i], other[i]);
    }
    return both;
  }

  @SuppressWarnings("ReferenceEquality") // Clocks are shared, so this is the usual case.
  private static boolean covers(int[] one, int[] other) {
    if (one == other) {
      return true;
    } else if (one.length < other.length) {
      return false;
    }
    for (int i = 0; i < other.length; i++) {
      if (one[i] < other[i]) {
        return false;
      }
    }
    return true;
  }
}
