package dev.muster.harness.fault;

import dev.muster.platform.NativeError;
import java.time.Duration;

/** What a {@link Fault} does, just before the call at which it strikes. */
public sealed interface Effect {
  /** The longest time that an effect may name. */
  Duration MAX_TIME = Duration.ofDays(365);

  /** The call does nothing and fails with this error. */
  record Fail(NativeError error) implements Effect {}

  /** A send or receive moves at most this many bytes. */
  record Shorten(int bytes) implements Effect {
    /** Checks the size. */
    public Shorten {
      if (bytes < 1) {
        throw new IllegalArgumentException("a short call moves at least 1 byte, not " + bytes);
      }
    }
  }

  /** The calling thread is held up, deaf to interrupts. At the start, the rank comes late. */
  record Delay(Duration time) implements Effect {
    /** Checks the time. */
    public Delay {
      requireInRange(time);
    }
  }

  /** The process stops, as under {@code SIGSTOP}, until all other processes have finished. */
  record Stall() implements Effect {}

  /** The process dies, as under {@code SIGKILL}. */
  record Kill() implements Effect {}

  /** The process gets {@code SIGTERM}, which interrupts its ranks, and later {@code SIGKILL}. */
  record Terminate(Duration grace) implements Effect {
    /** Checks the time. */
    public Terminate {
      requireInRange(grace);
    }
  }

  /** The rank's own thread is interrupted. */
  record Interrupt() implements Effect {}

  /** The rank never starts. */
  record Absent() implements Effect {}

  /** The rank's GPU falls off the bus for good. Only the simulator can do this. */
  record LoseGpu() implements Effect {}

  /** What befalls the rank's host, or its network. Only the simulator can do these. */
  sealed interface Outage extends Effect {}

  /** Every TCP connection between the rank's host and another is reset. */
  record Reset() implements Outage {}

  /** The host is cut off without a word: for this long, or with {@link #MAX_TIME} for good. */
  record Partition(Duration time) implements Outage {
    /** Checks the time. */
    public Partition {
      requireInRange(time);
    }
  }

  /** The host vanishes without a word, as at a power cut. */
  record LoseHost() implements Outage {}

  /** Something outside the job meddles with it. */
  record Intrude(Intrusion how) implements Effect {}

  private static void requireInRange(Duration time) {
    if (time.isNegative() || time.compareTo(MAX_TIME) > 0) {
      throw new IllegalArgumentException("a time is from 0 to a year, not " + time);
    }
  }
}
