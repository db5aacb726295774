package dev.muster.core;

import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs one function for each of several ranks, each on a task of its own. */
final class SideBySide<T extends @Nullable Object> {
  private final Tasks tasks;
  private final List<Communicator> ranks;
  private final Function<Communicator, T> body;
  private final Guard guard;
  private final Map<Integer, T> results = new TreeMap<>();
  private final List<Throwable> failures = new ArrayList<>();

  SideBySide(Tasks tasks, List<Communicator> ranks, Function<Communicator, T> body) {
    this.tasks = tasks;
    this.ranks = ranks;
    this.body = body;
    this.guard = new Guard(tasks);
  }

  List<T> run() {
    List<Tasks.Task> started = new ArrayList<>();
    for (Communicator rank : ranks) {
      try {
        started.add(tasks.start("muster-each-" + rank.rank(), () -> runFor(rank)));
      } catch (PlatformException e) {
        fail(
            rank,
            new MusterException(
                Failures.of(e, OptionalInt.of(rank.rank()), "starting a thread"), e));
      }
    }
    started.forEach(task -> await(task, started));
    // A peer may have heard of a failure, and thrown, before the rank that had it.
    failures.sort(
        Comparator.comparing(
            e -> e instanceof MusterException known && known.code() == Result.REMOTE_ERROR));
    if (failures.isEmpty()) {
      return Collections.unmodifiableList(new ArrayList<>(results.values()));
    } else if (failures.getFirst() instanceof Error error) {
      throw error;
    }
    throw (RuntimeException) failures.getFirst();
  }

  private void runFor(Communicator rank) {
    try {
      T result = body.apply(rank);
      guard.change(() -> results.put(rank.rank(), result));
    } catch (RuntimeException | Error e) {
      fail(rank, e);
    } catch (Exception e) {
      // Scala and Kotlin throw checked exceptions without declaring them.
      fail(rank, new UndeclaredThrowableException(e));
    }
  }

  private void fail(Communicator rank, Throwable e) {
    guard.change(() -> failures.add(e));
    rank.abort(e.toString());
  }

  /** The body is the user's, so it takes as long as it takes; an interrupt is passed on to it. */
  private void await(Tasks.Task task, List<Tasks.Task> all) {
    long forever = Options.MAX_TIMEOUT.toNanos();
    try {
      var _ = task.join(forever);
    } catch (InterruptedException e) {
      all.forEach(Tasks.Task::interrupt);
      var _ = Interrupts.deferred(() -> task.join(forever));
      Interrupts.restore();
    }
  }
}
