package dev.muster.core.control;

import dev.muster.MusterException;
import dev.muster.core.context.FailureState;
import dev.muster.core.context.JoinContext;
import dev.muster.core.diagnosis.Diagnosis;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.WaitStrategy;
import dev.muster.core.wire.Poller;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Every way in which the calling thread waits. Each ends at the job's failure or at an interrupt,
 * by throwing the job's failure. The {@link Watchdog} turns a wait that is too long into one.
 */
public final class Waits implements WaitStrategy {
  private static final long SLICE_NANOS = 2 * JoinContext.TICK.toNanos();

  private static final int LOOKS_PER_CHECK = 4;

  private final JoinContext context;
  private final FailureState failure;
  private final Activity activity;
  private volatile @Nullable Poller control;
  private long alarm;
  private long looks;

  // How long the control task has not had a turn, as of the last look.
  private long controlTurns = -1;
  private long controlSince;

  public Waits(JoinContext context, Activity activity) {
    this.context = context;
    this.failure = context.failure();
    this.activity = activity;
  }

  /** Names the poller of the control task. */
  public void controlledBy(Poller poller) {
    control = poller;
  }

  /** Names the word that is set at the failure. */
  public void alarmAt(long word) {
    alarm = word;
  }

  /** Waits for this rank's own GPU or driver. */
  @Override
  public void until(BooleanSupplier ready) {
    until(() -> ready.getAsBoolean() ? Activity.NOBODY : Activity.DEVICE, 0, () -> {});
  }

  /**
   * Asks ever more rarely whom the rank must wait for, until that is {@link Activity#NOBODY}.
   *
   * @param spinNanos for how long to ask without a pause, after any progress
   * @param check runs now and then during a long wait
   */
  public void until(IntSupplier awaited, long spinNanos, Runnable check) {
    int peer = awaited.getAsInt();
    if (peer == Activity.NOBODY) {
      return;
    }
    Tasks tasks = context.platform().tasks();
    long start = tasks.nanoTime();
    long progress = activity.progress();
    try {
      for (long checked = start; peer != Activity.NOBODY; peer = awaited.getAsInt()) {
        activity.waitingFor(peer);
        failure.throwIfFailed();
        long now = tasks.nanoTime();
        if (now - checked > SLICE_NANOS) {
          checked = now;
          checkControlTask();
          check.run();
        }
        if (progress != activity.progress()) {
          progress = activity.progress();
          start = now;
        }
        tasks.sleep(now - start < spinNanos ? 0 : WaitStrategy.pauseAfter(now - start));
      }
    } catch (InterruptedException e) {
      throw interrupted();
    } finally {
      activity.waitEnded();
    }
  }

  /**
   * Waits a short while for a word of host memory to change, and returns it. The wait counts as
   * going on until the word has changed, so call this again or {@link #end}.
   */
  public long forChange(long word, long seen, int peer, long nanos) {
    activity.waitingFor(peer);
    try {
      long value =
          context.platform().words().awaitChange(word, seen, alarm, Math.min(nanos, SLICE_NANOS));
      if (value != seen) {
        activity.waitEnded();
      } else {
        failure.throwIfFailed();
        checkControlTask();
      }
      return value;
    } catch (MusterException e) {
      activity.waitEnded();
      throw e;
    } catch (InterruptedException e) {
      throw interrupted();
    }
  }

  /**
   * For a wait that the caller makes itself, in short steps: notes it, and throws if it must end.
   */
  public void look(int peer) {
    activity.waitingFor(peer);
    try {
      context.platform().tasks().sleep(0);
    } catch (InterruptedException e) {
      throw interrupted();
    }
    failure.throwIfFailed();
    if (++looks % LOOKS_PER_CHECK == 0) {
      checkControlTask();
    }
  }

  public long forChange(long word, long seen, int peer) {
    return forChange(word, seen, peer, SLICE_NANOS);
  }

  /** Ends a wait that was made in steps. */
  public void end() {
    activity.waitEnded();
  }

  /** Waits for state that the failure's guard protects, until nobody is awaited. */
  public void forGuarded(IntSupplier awaited) {
    BooleanSupplier over =
        () -> {
          int peer = awaited.getAsInt();
          activity.waitingFor(peer);
          return peer == Activity.NOBODY || failure.hasFailed();
        };
    try {
      while (!failure.guard().await(over, slice())) {
        checkControlTask();
      }
    } catch (InterruptedException e) {
      throw interrupted();
    } finally {
      activity.waitEnded();
    }
    failure.throwIfFailed();
  }

  /** Gives a failure this long to become known, and throws it if it does. */
  public void forFailure(Duration time) {
    try {
      Tasks tasks = context.platform().tasks();
      var _ = failure.guard().await(failure::hasFailed, Deadline.after(tasks, time));
    } catch (InterruptedException e) {
      throw interrupted();
    }
    failure.throwIfFailed();
  }

  private Deadline slice() {
    return Deadline.after(context.platform().tasks(), Duration.ofNanos(SLICE_NANOS));
  }

  /** If the watchdog's own task is stuck, this rank is the one that holds the job up. */
  private void checkControlTask() {
    Poller poller = control;
    long turns = poller == null ? 0 : poller.turns();
    long now = context.clock().getAsLong();
    Duration timeout = context.settings().timeout();
    if (turns != controlTurns) {
      controlTurns = turns;
      controlSince = now;
    } else if (now - controlSince > timeout.toNanos() + 3 * JoinContext.ANSWER_TIME.toNanos()) {
      failure.fail(Diagnosis.ofSilence(context.rank(), failure.step(), timeout));
      throw failure.exception();
    }
  }

  private MusterException interrupted() {
    activity.waitEnded();
    failure.cancel("interrupted");
    Interrupts.restore();
    return failure.exception();
  }
}
