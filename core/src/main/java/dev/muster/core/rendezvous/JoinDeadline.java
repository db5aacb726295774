package dev.muster.core.rendezvous;

import dev.muster.core.control.Job;
import dev.muster.core.support.Deadline;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A join's deadline; or, from the moment that it has failed, the end of lingering. */
public final class JoinDeadline {
  /** How long a failed rank stays to tell those who have not come yet. */
  public static final Duration LINGER = Duration.ofSeconds(1);

  private final Job job;
  private final Deadline whole;
  private final boolean tellsLatecomers;
  private @Nullable Deadline lingering;

  public JoinDeadline(Job job, Deadline whole, boolean tellsLatecomers) {
    this.job = job;
    this.whole = whole;
    this.tellsLatecomers = tellsLatecomers;
  }

  public Deadline current() {
    if (lingering == null && job.hasFailed()) {
      Duration linger = !tellsLatecomers ? Job.TICK : job.isCancelled() ? Job.ANSWER_TIME : LINGER;
      lingering = job.after(linger).orSooner(whole);
    }
    return lingering != null ? lingering : whole;
  }
}
