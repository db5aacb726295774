package dev.muster.core.executor;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.context.FailureState;
import dev.muster.core.context.JoinContext;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Guard;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets one thread at a time make a call on a communicator. Whatever failure a call throws goes
 * through here, since from then on the program knows of it.
 */
public final class CallLock {
  private static final long IN_CALL = 1;
  private static final long CLOSED = 2;
  private static final long ONE_CALL = 4;

  private final FailureState failure;
  private final Guard guard;

  /** Two flags, and above them the number of calls that have ended. The join is the first call. */
  private final AtomicLong state = new AtomicLong(IN_CALL);

  private volatile @Nullable Executor executor;
  private boolean inGroup;

  public CallLock(JoinContext context) {
    this.failure = context.failure();
    this.guard = new Guard(context.platform().tasks());
  }

  public void use(Executor started) {
    executor = started;
  }

  public Optional<Executor> executor() {
    return Optional.ofNullable(executor);
  }

  /**
   * Begins a call that only enqueues, or that may be made after a failure. It must {@link #exit}.
   */
  public void claim(String step) {
    long seen = state.get();
    if ((seen & (IN_CALL | CLOSED)) != 0 || !state.compareAndSet(seen, seen | IN_CALL)) {
      throw isOpen()
          ? new MusterException(
              Result.INVALID_USAGE,
              step,
              "another thread is in a call on this communicator",
              "Make one call at a time.")
          : new MusterException(
              Result.INVALID_USAGE,
              step,
              "the communicator is closed",
              "Close it only after its last use.");
    }
  }

  /** As {@link #claim}, for a job that has not failed. */
  public void enter(String step) {
    claim(step);
    if (failure.hasFailed()) {
      MusterException known = thrown();
      exit();
      throw known;
    }
    failure.step(step);
  }

  public void exit() {
    if ((state.getAndAdd(ONE_CALL - IN_CALL) & CLOSED) != 0) {
      guard.change(() -> {});
    }
  }

  /** Makes a call that may wait. A failure of the work ends the job. */
  public <T> T call(String step, Supplier<T> work) {
    return call(step, () -> {}, work);
  }

  /** The same, after a check whose failure changes nothing. */
  public <T> T call(String step, Runnable check, Supplier<T> work) {
    refuseInGroup(step);
    enter(step);
    try {
      check.run();
      try {
        return work.get();
      } catch (RuntimeException e) {
        throw fail(e);
      }
    } finally {
      exit();
    }
  }

  /** Fails the job, and gives what the call must throw. */
  public MusterException fail(Throwable e) {
    var _ = failure.fail(e);
    return thrown();
  }

  /** The job's failure, for a call that is about to throw it. */
  public MusterException thrown() {
    react();
    return failure.exception();
  }

  /** The program has shown that it knows of the failure. */
  public void react() {
    executor().ifPresent(Executor::react);
  }

  public void inGroup(boolean is) {
    inGroup = is;
  }

  public void refuseInGroup(String step) {
    if (inGroup) {
      throw new MusterException(
          Result.INVALID_USAGE,
          step,
          "this call cannot be made inside a group",
          "Make it after the group, or give each rank a thread with LocalRanks.each.");
    }
  }

  public boolean isOpen() {
    return (state.get() & CLOSED) == 0;
  }

  public boolean isInCall() {
    return (state.get() & IN_CALL) != 0;
  }

  /** Gives a test of whether the call that is under way now, if there is one, has ended. */
  public BooleanSupplier whenFree() {
    long seen = state.get();
    return () -> (seen & IN_CALL) == 0 || state.get() / ONE_CALL != seen / ONE_CALL;
  }

  /** Refuses all further calls, and says whether it was open until now. */
  public boolean close() {
    return (state.getAndUpdate(seen -> seen | CLOSED) & CLOSED) == 0;
  }

  /** Once closed, waits for the last call to end. */
  public void awaitFree(Deadline deadline) {
    var _ = guard.awaitUninterruptibly(() -> !isInCall(), deadline);
  }
}
