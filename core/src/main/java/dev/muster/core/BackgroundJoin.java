package dev.muster.core;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.PendingJoin;
import dev.muster.Result;
import dev.muster.core.rank.Session;
import dev.muster.core.rank.Sessions;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A join on a task of its own. Cancelling it is interrupting that task. */
final class BackgroundJoin implements PendingJoin {
  private final Tasks tasks;
  private final Sessions sessions;
  private final Guard guard;
  private volatile Tasks.@Nullable Task task;
  private @Nullable Communicator communicator;
  private @Nullable RuntimeException failure;
  private boolean taken;
  private boolean cancelled;

  private BackgroundJoin(Tasks tasks, Sessions sessions) {
    this.tasks = tasks;
    this.sessions = sessions;
    this.guard = new Guard(tasks);
  }

  static PendingJoin start(Tasks tasks, Sessions sessions, int rank, Supplier<Communicator> join) {
    BackgroundJoin pending = new BackgroundJoin(tasks, sessions);
    sessions.track(pending);
    try {
      pending.task = tasks.start("muster-join-" + rank, () -> pending.run(join));
    } catch (PlatformException e) {
      pending.guard.change(
          () ->
              pending.failure =
                  new MusterException(Failures.of(e, OptionalInt.of(rank), Failure.JOINING), e));
    }
    return pending;
  }

  @Override
  public boolean isDone() {
    return guard.get(() -> cancelled || communicator != null || failure != null);
  }

  @Override
  public Communicator await() {
    try {
      // The join keeps to its own deadline.
      var _ = guard.await(this::isDone, Deadline.after(tasks, Options.MAX_TIMEOUT));
    } catch (InterruptedException e) {
      close();
      Interrupts.restore();
    }
    awaitTask();
    return guard.get(this::take);
  }

  @Override
  public void close() {
    if (!guard.get(() -> !taken && !cancelled)) {
      return;
    }
    guard.change(() -> cancelled = !taken);
    Optional.ofNullable(task).ifPresent(Tasks.Task::interrupt);
    awaitTask();
    guard
        .get(() -> Optional.ofNullable(cancelled ? communicator : null))
        .ifPresent(BackgroundJoin::discard);
  }

  private void run(Supplier<Communicator> join) {
    try {
      Communicator joined = join.get();
      guard.change(() -> communicator = joined);
      if (guard.get(() -> cancelled)) {
        discard(joined);
      }
    } catch (RuntimeException e) {
      guard.change(() -> failure = e);
    } catch (VirtualMachineError | LinkageError e) {
      guard.change(
          () ->
              failure =
                  new MusterException(Failures.of(e, OptionalInt.empty(), Failure.JOINING), e));
    }
  }

  private Communicator take() {
    if (cancelled) {
      throw new MusterException(
          Result.INVALID_USAGE,
          Failure.JOINING,
          "the join was cancelled",
          "Start a new one, with the next generation.");
    }
    taken = true;
    if (failure != null) {
      throw failure;
    }
    return Objects.requireNonNull(communicator);
  }

  private void awaitTask() {
    Tasks.Task joining = task;
    Deadline deadline = Deadline.after(tasks, Session.CLOSE_TIME);
    if (joining == null || Interrupts.deferred(() -> joining.join(deadline.remainingNanos()))) {
      sessions.forget(this);
    }
  }

  private static void discard(Communicator communicator) {
    communicator.abort();
    communicator.close();
  }
}
