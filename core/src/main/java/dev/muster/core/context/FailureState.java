package dev.muster.core.context;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.core.settings.Log;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Owner;
import dev.muster.platform.Tasks;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** A rank's first failure. Any thread may report one, and every wait ends at it. */
public final class FailureState {
  private record First(Origin origin, @Nullable Throwable cause) {}

  private final int rank;
  private final Identity identity;
  private final Log log;
  private final Guard guard;
  private final List<Runnable> listeners = new ArrayList<>();
  private volatile @Nullable First first;
  private volatile boolean cancelled;
  private volatile String step = Failure.JOINING;

  FailureState(Tasks tasks, int rank, Identity identity, Log log) {
    this.rank = rank;
    this.identity = identity;
    this.log = log;
    this.guard = new Guard(tasks);
  }

  /** Guards all that a failure must wake. */
  public Guard guard() {
    return guard;
  }

  /** What the rank is doing, for messages. */
  public String step() {
    return step;
  }

  @SuppressWarnings({"ReferenceEquality", "StringEquality"}) // It only spares a volatile write.
  public void step(String next) {
    if (step != next) {
      step = next;
    }
  }

  public void fail(Origin origin) {
    fail(new First(origin, null));
  }

  public void fail(Failure failure) {
    fail(Origin.of(failure));
  }

  /** Fails the job with what went wrong here, and gives what the caller must throw. */
  public MusterException fail(Throwable e) {
    Failure failure = Failures.of(e, OptionalInt.of(rank), step);
    boolean own = failure.culprit().equals(OptionalInt.of(rank));
    fail(new First(new Origin(failure, own ? Origin.Loss.RANK : Origin.Loss.NONE), e));
    return exception();
  }

  /** Fails the job at the user's wish, so the rank will not linger to tell latecomers. */
  public void cancel(String how) {
    cancelled = true;
    fail(new Origin(Failures.cancelled(rank, step, how), Origin.Loss.RANK));
  }

  /** Never true before {@link #hasFailed} is. */
  public boolean isCancelled() {
    return cancelled && hasFailed();
  }

  public boolean hasFailed() {
    return first != null;
  }

  /** Has something run at the failure, or at once if it has come, until {@code owner} unwinds. */
  public void onFailure(Runnable listener, Owner owner) {
    owner.push(() -> guard.change(() -> listeners.remove(listener)));
    if (guard.get(() -> listeners.add(listener) && hasFailed())) {
      listener.run();
    }
  }

  public Optional<Origin> origin() {
    First known = first;
    return known == null ? Optional.empty() : Optional.of(known.origin());
  }

  /** The failure as this rank reports it. */
  public Optional<Failure> failure() {
    return origin().map(this::asSeenHere);
  }

  public void throwIfFailed() {
    if (first != null) {
      throw exception();
    }
  }

  /** What to throw, once the job has failed. */
  public MusterException exception() {
    First known = Objects.requireNonNull(first);
    return new MusterException(asSeenHere(known.origin()), known.cause());
  }

  private Failure asSeenHere(Origin origin) {
    return identity.label(Failures.asSeenBy(rank, origin.failure()));
  }

  private void fail(First proposed) {
    List<Runnable> told = new ArrayList<>();
    guard.change(
        () -> {
          if (first == null) {
            // The program may close its other communicators as soon as it sees the failure.
            identity.family().noteFailure(asSeenHere(proposed.origin()));
            first = proposed;
            told.addAll(listeners);
            told.add(this::announce);
          }
        });
    told.forEach(Runnable::run);
  }

  private void announce() {
    Failure failure = failure().orElseThrow();

    Recorder.failure(identity.name(), rank, failure);
    log.warn(failure.message());
  }
}
