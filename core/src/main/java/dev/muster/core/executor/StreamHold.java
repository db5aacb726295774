package dev.muster.core.executor;

import dev.muster.core.context.Context;
import dev.muster.core.context.JoinContext;
import dev.muster.core.control.Activity;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Phrases;
import dev.muster.platform.StepList;
import dev.muster.platform.Words;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a failed operation from looking finished. Its kernel goes on waiting, and so holds its
 * stream, until the program reacts. If it has not by the time-out, the kernel fails the context.
 * Thread-safe.
 */
final class StreamHold {
  private static final int HIGH_HALF = Integer.BYTES;

  private final Context context;
  private final Activity activity;
  private final Guard guard;
  private long status;
  private boolean closed;
  private @Nullable Deadline next;

  /** The last ticket that was written before kernels were told to give up. */
  private volatile long lastGood = Long.MAX_VALUE;

  StreamHold(Context context, Activity activity) {
    this.context = context;
    this.activity = activity;
    this.guard = new Guard(context.platform().tasks());
  }

  boolean isHolding() {
    return context.failure().hasFailed()
        && lastGood == Long.MAX_VALUE
        && ended() < activity.issued();
  }

  /** Up to this ticket kernels have ended, in whatever way. */
  long ended() {
    return guard.get(() -> closed ? Long.MAX_VALUE : activity.finished(context));
  }

  long lastGood() {
    return lastGood;
  }

  /** Lets the kernels end. */
  void release() {
    guard.change(
        () -> {
          if (status < StepList.ABORT) {
            set(StepList.ABORT);
            next = context.after(JoinContext.ANSWER_TIME);
          }
        });
  }

  /** Call it now and then. */
  void tick() {
    if (context.failure().hasFailed() || lastGood != Long.MAX_VALUE) {
      guard.change(this::escalate);
    }
  }

  /** The control block is about to go. */
  void close() {
    guard.change(
        () -> {
          lastGood = Math.min(lastGood, activity.finished(context));
          closed = true;
        });
  }

  private void escalate() {
    Deadline due = next;
    if (closed || !activity.isOnDevice(context)) {
      return;
    } else if (due == null) {
      next = context.after(context.settings().timeout());
      context
          .log()
          .always(
              context.failure().exception().getMessage()
                  + "\n  The stream is held until the program aborts or closes the communicator, and fails if it has not within "
                  + Phrases.of(context.settings().timeout())
                  + ".");
    } else if (due.hasPassed() && (status == 0 || status == StepList.ABORT)) {
      // After an abort, a kernel waits only for peers that are at work in its memory.
      set(status == 0 ? StepList.FAIL : StepList.ABORT_NOW);
    }
  }

  private void set(long value) {
    if (closed) {
      return;
    }
    Words words = context.platform().words();
    long kernelWords = context.block().kernel(context.localRank());
    lastGood = Math.min(lastGood, activity.finished(context));
    status = value;
    words.store(kernelWords + StepList.STATUS, value);
    for (long doorbell = 0; doorbell <= context.localSize(); doorbell++) {
      words.storeInt(kernelWords + StepList.DOORBELLS + doorbell * Long.BYTES + HIGH_HALF, 1);
    }
  }
}
