package dev.muster.harness.fault;

import dev.muster.Internal;
import dev.muster.platform.NativeError;
import java.time.Duration;
import java.util.Objects;

/**
 * What a {@link Fault} does, just before the call at which it strikes. The factories throw {@link
 * IllegalArgumentException} for a size or a time out of range.
 */
public sealed interface Effect {
  /** The longest time that an effect may name. */
  Duration MAX_TIME = Duration.ofDays(365);

  /** The call does nothing and fails with this error. */
  record Fail(NativeError error) implements Effect {
    /** Checks that it is given. */
    @Internal
    public Fail {
      Objects.requireNonNull(error, "error");
    }
  }

  /** A send or receive moves at most this many bytes. */
  record Shorten(int bytes) implements Effect {
    /** Checks the size. */
    @Internal
    public Shorten {
      if (bytes < 1) {
        throw new IllegalArgumentException("a short call moves at least 1 byte, not " + bytes);
      }
    }
  }

  /** The calling thread is held up, deaf to interrupts. At the start, the rank comes late. */
  record Delay(Duration time) implements Effect {
    /** Checks the time. */
    @Internal
    public Delay {
      requireInRange(time);
    }
  }

  /** The process stops, as under {@code SIGSTOP}, until all other processes have finished. */
  record Stall() implements Effect {
    /** It may gain components. */
    @Internal
    public Stall {}
  }

  /** The process dies, as under {@code SIGKILL}. */
  record Kill() implements Effect {
    /** It may gain components. */
    @Internal
    public Kill {}
  }

  /** The process gets {@code SIGTERM}, which interrupts its ranks, and later {@code SIGKILL}. */
  record Terminate(Duration grace) implements Effect {
    /** Checks the time. */
    @Internal
    public Terminate {
      requireInRange(grace);
    }
  }

  /** The rank's own thread is interrupted. */
  record Interrupt() implements Effect {
    /** It may gain components. */
    @Internal
    public Interrupt {}
  }

  /** The rank never starts. */
  record Absent() implements Effect {
    /** It may gain components. */
    @Internal
    public Absent {}
  }

  /** The rank's GPU falls off the bus for good. Only the simulator can do this. */
  record LoseGpu() implements Effect {
    /** It may gain components. */
    @Internal
    public LoseGpu {}
  }

  /** What befalls the rank's host, or its network. Only the simulator can do these. */
  sealed interface Outage extends Effect {}

  /** Every TCP connection between the rank's host and another is reset. */
  record Reset() implements Outage {
    /** It may gain components. */
    @Internal
    public Reset {}
  }

  /** The host is cut off without a word: for this long, or with {@link #MAX_TIME} for good. */
  record Partition(Duration time) implements Outage {
    /** Checks the time. */
    @Internal
    public Partition {
      requireInRange(time);
    }
  }

  /** The host vanishes without a word, as at a power cut. */
  record LoseHost() implements Outage {
    /** It may gain components. */
    @Internal
    public LoseHost {}
  }

  /** Something outside the job meddles with it. */
  record Intrude(Intrusion how) implements Effect {
    /** Checks that it is given. */
    @Internal
    public Intrude {
      Objects.requireNonNull(how, "how");
    }
  }

  /** Makes {@link Fail}. */
  static Effect fail(NativeError error) {
    return new Fail(error);
  }

  /** Makes {@link Shorten}. */
  static Effect shorten(int bytes) {
    return new Shorten(bytes);
  }

  /** Makes {@link Delay}. */
  static Effect delay(Duration time) {
    return new Delay(time);
  }

  /** Makes {@link Stall}. */
  static Effect stall() {
    return new Stall();
  }

  /** Makes {@link Kill}. */
  static Effect kill() {
    return new Kill();
  }

  /** Makes {@link Terminate}. */
  static Effect terminate(Duration grace) {
    return new Terminate(grace);
  }

  /** Makes {@link Interrupt}. */
  static Effect interrupt() {
    return new Interrupt();
  }

  /** Makes {@link Absent}. */
  static Effect absent() {
    return new Absent();
  }

  /** Makes {@link LoseGpu}. */
  static Effect loseGpu() {
    return new LoseGpu();
  }

  /** Makes {@link Reset}. */
  static Effect reset() {
    return new Reset();
  }

  /** Makes {@link Partition}. */
  static Effect partition(Duration time) {
    return new Partition(time);
  }

  /** Makes {@link LoseHost}. */
  static Effect loseHost() {
    return new LoseHost();
  }

  /** Makes {@link Intrude}. */
  static Effect intrude(Intrusion how) {
    return new Intrude(how);
  }

  private static void requireInRange(Duration time) {
    if (time.isNegative() || time.compareTo(MAX_TIME) > 0) {
      throw new IllegalArgumentException("a time is from 0 to a year, not " + time);
    }
  }
}
