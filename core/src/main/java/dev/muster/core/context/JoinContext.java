package dev.muster.core.context;

import dev.muster.core.settings.Log;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Deadline;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import java.time.Duration;

/** What a rank knows before it has met the others. */
public record JoinContext(
    Platform platform,
    Settings settings,
    Identity identity,
    int rank,
    int size,
    Log log,
    AwakeClock clock,
    FailureState failure) {
  /** How often waits look for what announces itself to nobody, such as a death. */
  public static final Duration TICK = Duration.ofMillis(25);

  /** How long a live rank's control loop may take to answer. */
  public static final Duration ANSWER_TIME = Duration.ofMillis(500);

  /** After how long a wait is worth a warning. */
  public static final Duration WARNING_TIME = Duration.ofSeconds(30);

  public static JoinContext of(
      Platform platform, Settings settings, Identity identity, int rank, int size) {
    Log log = settings.log().forRank(rank);
    Tasks tasks = platform.tasks();
    FailureState failure = new FailureState(tasks, rank, identity, log);
    return new JoinContext(
        platform, settings, identity, rank, size, log, new AwakeClock(tasks), failure);
  }

  /** A deadline that a pause of this process puts off. */
  public Deadline after(Duration time) {
    return Deadline.after(clock, time);
  }
}
