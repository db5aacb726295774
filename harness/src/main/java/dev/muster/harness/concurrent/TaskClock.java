package dev.muster.harness.concurrent;

import dev.muster.platform.Tasks;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;

/** A clock that runs by a platform's time, from a fixed day. */
public final class TaskClock extends Clock {
  private static final Instant ORIGIN = Instant.parse("2026-01-01T00:00:00Z");

  private final Tasks tasks;
  private final ZoneId zone;

  /** A clock in UTC. */
  public TaskClock(Tasks tasks) {
    this(tasks, ZoneOffset.UTC);
  }

  private TaskClock(Tasks tasks, ZoneId zone) {
    this.tasks = tasks;
    this.zone = zone;
  }

  @Override
  public ZoneId getZone() {
    return zone;
  }

  @Override
  public Clock withZone(ZoneId other) {
    return new TaskClock(tasks, other);
  }

  @Override
  public Instant instant() {
    return ORIGIN.plusNanos(tasks.nanoTime());
  }
}
