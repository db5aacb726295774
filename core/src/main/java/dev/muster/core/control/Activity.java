package dev.muster.core.control;

import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** How far a rank has come, and whether it waits or is stuck: its answer to a roll call. */
public final class Activity {
  static final long NEVER = Long.MIN_VALUE;

  private final Job job;
  private volatile @Nullable Poller control;

  /** Twice the collective calls begun, less one while inside the last. */
  private volatile long progress;

  private volatile boolean waiting;
  private volatile long askingSince = NEVER;

  Activity(Job job) {
    this.job = job;
  }

  /** The collective calls begun so far. Bring-up is the first. */
  public long operations() {
    return (progress + 1) / 2;
  }

  /** The collective call in progress or, between two, the next: a call on the node comes first. */
  long operationAtHand() {
    return progress / 2 + 1;
  }

  void begin(String step) {
    job.step(step);
    progress = 2 * operations() + 1;
  }

  void end() {
    progress = 2 * operations();
  }

  void waiting(boolean waiting) {
    this.waiting = waiting;
  }

  /** Asks something, during a wait, that may itself block. */
  public boolean ask(BooleanSupplier question) {
    askingSince = job.platform().tasks().nanoTime();
    try {
      return question.getAsBoolean();
    } finally {
      askingSince = NEVER;
    }
  }

  /** Within a question, runs a part of it that may rightly wait for a peer. */
  public void pauseAsking(Runnable work) {
    askingSince = NEVER;
    try {
      work.run();
    } finally {
      askingSince = job.platform().tasks().nanoTime();
    }
  }

  public Message.Present presence() {
    // A waiter that has asked the driver and had no answer is the one that holds the job up.
    Poller poller = control;
    boolean stuck = isLongAgo(askingSince) || (poller != null && isLongAgo(poller.owedSince()));
    return new Message.Present(progress, waiting && !stuck);
  }

  /** Names the poller of the control task. */
  public void controlledBy(Poller poller) {
    control = poller;
  }

  /** Wakes a waiting rank's control task, so that {@link #presence} shows it if that is stuck. */
  public void nudgeControlTask() {
    Poller poller = control;
    if (waiting && poller != null) {
      job.wake(poller::expectTurn);
    }
  }

  private boolean isLongAgo(long since) {
    return since != NEVER
        && job.platform().tasks().nanoTime() - since > job.settings().timeout().toNanos() / 2;
  }
}
