package dev.muster.core.control;

import dev.muster.MusterException;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Patience;
import dev.muster.platform.Words;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Every way in which the caller's thread waits. Each ends at the job's failure, an interrupt or the
 * time-out, by throwing the job's failure.
 */
public final class Waits implements Patience {
  /** A short wait, which says whether what it waited for has come. */
  public interface Slice {
    boolean await(long nanos) throws InterruptedException;
  }

  private static final long SLICE_NANOS = 4 * Job.TICK.toNanos();

  private final Job job;
  private @Nullable Deadline joinDeadline;

  /** Until {@link #joined}, all waits share one deadline. */
  public Waits(Job job, Deadline joinDeadline) {
    this.job = job;
    this.joinDeadline = joinDeadline;
  }

  public void joined() {
    joinDeadline = null;
  }

  /** Waits for the rendezvous, which keeps to the deadline by itself and knows who is missing. */
  public void forRendezvous() {
    if (!await(job::isWired, deadline().plus(Job.ANSWER_TIME.multipliedBy(3)))) {
      throw ownTaskIsStuck();
    }
  }

  @Override
  public void until(BooleanSupplier ready) {
    if (ready.getAsBoolean()) {
      return;
    }
    job.activity().waiting(true);
    try {
      if (!Patience.poll(job.platform().tasks(), () -> isReady(ready), deadline())) {
        throw timeOut();
      }
    } catch (InterruptedException e) {
      throw interrupted();
    } finally {
      job.activity().waiting(false);
    }
  }

  /** Waits for a word of the board to change, and returns it. */
  public long forChange(long offset, long seen) {
    return forChange(offset, seen, () -> {});
  }

  /**
   * Waits for a word of the board to change, and returns it.
   *
   * @param meanwhile looks, now and then, for a reason why it never will
   */
  public long forChange(long offset, long seen, Runnable meanwhile) {
    Words words = job.platform().words();
    Board board = job.board();
    long alarm = board.address() + board.status(job.rank());
    long slice = Math.min(SLICE_NANOS, job.settings().timeout().toNanos());
    Deadline deadline = null;
    job.activity().waiting(true);
    try {
      while (true) {
        long word = words.awaitChange(board.address() + offset, seen, alarm, slice);
        if (word != seen) {
          return word;
        }
        job.noticeMismatch();
        job.throwIfFailed();
        var _ =
            job.activity()
                .ask(
                    () -> {
                      meanwhile.run();
                      return true;
                    });
        deadline = deadline != null ? deadline : deadline().plus(Duration.ofNanos(-slice));
        slice = Math.min(slice, deadline.remainingNanos());
        if (slice == 0) {
          throw timeOut();
        }
      }
    } catch (InterruptedException e) {
      throw interrupted();
    } finally {
      job.activity().waiting(false);
    }
  }

  /** Waits for what another part of core watches, and is perhaps deaf to all else meanwhile. */
  public void inSlices(Slice slice) {
    Deadline deadline = deadline();
    job.activity().waiting(true);
    try {
      do {
        job.throwIfFailed();
        if (Thread.interrupted()) {
          throw interrupted();
        } else if (deadline.hasPassed()) {
          throw timeOut();
        }
      } while (!slice.await(Math.min(Job.TICK.toNanos(), deadline.remainingNanos())));
    } catch (InterruptedException e) {
      throw interrupted();
    } finally {
      job.activity().waiting(false);
    }
  }

  /** Gives a failure this long to become known, and throws it if it does. */
  public void forFailure(Duration time) {
    var _ = await(() -> false, job.after(time));
  }

  /** Throws if a rank of the node has failed by now, though its news may still be on the way. */
  public void checkPeers() {
    if (job.board().isSpoilt()) {
      forGuarded(() -> false);
    }
  }

  /** Waits for state that the job's guard protects. */
  public void forGuarded(BooleanSupplier condition) {
    if (!await(condition, deadline())) {
      throw timeOut();
    }
  }

  private boolean await(BooleanSupplier condition, Deadline deadline) {
    job.activity().waiting(true);
    try {
      boolean met = job.guard().await(() -> job.hasFailed() || condition.getAsBoolean(), deadline);
      job.throwIfFailed();
      return met;
    } catch (InterruptedException e) {
      throw interrupted();
    } finally {
      job.activity().waiting(false);
    }
  }

  private boolean isReady(BooleanSupplier ready) {
    job.throwIfFailed();
    return job.activity().ask(ready);
  }

  private Deadline deadline() {
    return joinDeadline != null ? joinDeadline : job.after(job.settings().timeout());
  }

  /** The rank that this one waits for may itself be waiting, so a roll call finds the culprit. */
  private MusterException timeOut() {
    job.activity().waiting(true);
    job.findCulprit();
    var _ = await(() -> false, job.after(Job.ANSWER_TIME.multipliedBy(3)));
    return ownTaskIsStuck();
  }

  private MusterException ownTaskIsStuck() {
    job.fail(RollCall.silent(job, job.rank()));
    return job.exception();
  }

  private MusterException interrupted() {
    job.cancel("interrupted");
    Interrupts.restore();
    return job.exception();
  }
}
