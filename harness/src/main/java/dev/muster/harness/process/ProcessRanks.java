package dev.muster.harness.process;

import dev.muster.Backend;
import dev.muster.Failure;
import dev.muster.harness.Outcome;
import dev.muster.harness.Outcome.Ending;
import dev.muster.harness.Rank;
import dev.muster.harness.RankCode;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.Probe;
import dev.muster.harness.probe.ProcessControl;
import dev.muster.harness.support.Causes;
import dev.muster.harness.support.Frames;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.ConcurrentModificationException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs one process's ranks under a {@link Probe}, on any platform. The ranks are threads that share
 * a backend, which the last of them closes. Thread-safe.
 */
public final class ProcessRanks {
  private final Platform beneath;
  private final Function<Platform, Backend> opener;
  private final Assignment assignment;
  private final ProcessControl processControl;
  private final Probe probe;
  private final OpenCommunicators communicators;
  private final Tasks.Monitor opening;
  private final Map<Integer, Outcome> outcomes = new TreeMap<>();
  private final List<ProbedRank> ranks = new ArrayList<>();
  private final List<Tasks.Task> threads = new ArrayList<>();
  private @Nullable Backend backend;
  private List<String> unclosed = List.of();
  private int running;
  private volatile boolean finished;

  /**
   * Prepares a process.
   *
   * @param opener makes the backend on the probed platform, when a rank first asks for it
   */
  public ProcessRanks(
      Platform platform,
      Function<Platform, Backend> opener,
      ProcessControl processControl,
      Assignment assignment,
      Trial trial) {
    trial.requireRanksBelow(assignment.ranks());
    Set<Integer> here = assignment.options().keySet();
    this.beneath = platform;
    this.opener = opener;
    this.processControl = processControl;
    this.assignment = assignment;
    this.opening = platform.tasks().newMonitor();
    this.running = here.size();
    this.probe =
        new Probe(
            platform,
            Collections.min(here),
            trial.faults().stream().filter(fault -> here.contains(fault.rank())).toList(),
            processControl,
            trial.detail());
    this.communicators = new OpenCommunicators(probe::rank);
  }

  /** Starts a thread for each rank. */
  public void start(RankCode code) {
    start(code, beneath.tasks()::start);
  }

  /** As {@link #start(RankCode)}, on threads that {@code starter} makes. */
  public void start(RankCode code, BiFunction<String, Runnable, Tasks.Task> starter) {
    for (int index : assignment.options().keySet()) {
      Tasks.Task thread = starter.apply("rank " + index, () -> run(index, code));
      synchronized (this) {
        threads.add(thread);
      }
    }
  }

  /** Waits for all ranks and the backend's close, and says whether they ended in time. */
  public boolean await(Duration timeout) throws InterruptedException {
    List<Tasks.Task> started;
    synchronized (this) {
      started = List.copyOf(threads);
    }
    long end = beneath.tasks().nanoTime() + timeout.toNanos();
    for (Tasks.Task thread : started) {
      if (!thread.join(Math.max(1, end - beneath.tasks().nanoTime()))) {
        return false;
      }
    }
    return true;
  }

  /** Whether all ranks have ended and the backend is closed. */
  public boolean isFinished() {
    return finished;
  }

  /** How things stand. It makes no platform call, so {@link ProcessControl} may ask for it. */
  public synchronized ProcessReport report() {
    List<Outcome> all = new ArrayList<>();
    for (int index : assignment.options().keySet()) {
      Outcome ended = outcomes.getOrDefault(index, Outcome.cutShort(index, Ending.UNFINISHED));
      Optional<Outcome.Joined> joined =
          ranks.stream()
              .filter(rank -> rank.index() == index)
              .findAny()
              .flatMap(ProbedRank::joined);
      all.add(
          new Outcome(
              index, ended.ending(), ended.failure(), ended.message(), ended.endedNanos(), joined));
    }
    return new ProcessReport(
        all, probe.held(), unclosed, probe.injectedFaults(), probe.traceEvents());
  }

  /** Whether a task that the process started is still running. */
  public boolean hasTasks() {
    return probe.hasTasks();
  }

  Probe probe() {
    return probe;
  }

  Backend backend() {
    opening.lock();
    try {
      if (backend == null) {
        backend = communicators.watch(opener.apply(probe.platform()));
      }
      return backend;
    } finally {
      opening.unlock();
    }
  }

  private void run(int index, RankCode code) {
    probe.actAs(index);
    probe.onInterrupt(index, () -> interrupt(index));
    ProbedRank rank = new ProbedRank(this, assignment, index);
    synchronized (this) {
      ranks.add(rank);
    }
    Outcome outcome =
        probe.pass(Fault.START) ? attempt(rank, code) : Outcome.cutShort(index, Ending.ABSENT);
    if (isLastToEnd(outcome)) {
      Outcome closed = attempt(rank, this::closeBackend);
      synchronized (this) {
        boolean worse =
            closed.ending() == Ending.WRONG
                ? outcome.ending() != Ending.WRONG
                : !closed.succeeded() && outcome.succeeded();
        outcomes.put(index, worse ? closed : outcome);
      }
      probe.finish();
      finished = true;
    }
  }

  private void interrupt(int index) {
    int place = List.copyOf(assignment.options().keySet()).indexOf(index);
    // The rank may get here before the call that started it has returned.
    while (startedThread(place) == null) {
      try {
        beneath.tasks().sleep(1_000);
      } catch (InterruptedException _) {
        // Only a rank that is being interrupted anyway is waiting here.
      }
    }
    Objects.requireNonNull(startedThread(place)).interrupt();
  }

  private synchronized Tasks.@Nullable Task startedThread(int place) {
    return place < threads.size() ? threads.get(place) : null;
  }

  private synchronized boolean isLastToEnd(Outcome outcome) {
    // The last rank counts as running until the backend is closed.
    if (--running > 0) {
      outcomes.put(outcome.rank(), outcome);
    } else {
      unclosed = communicators.describe();
    }
    return running == 0;
  }

  private void closeBackend(Rank unused) {
    if (backend != null) {
      backend.close();
    }
  }

  private Outcome attempt(Rank rank, RankCode code) {
    try {
      code.run(rank);
      return ended(rank, Ending.SUCCEEDED, Optional.empty(), "");
    } catch (Exception | AssertionError | LinkageError | StackOverflowError thrown) {
      // Wrapped, it would pass for a failure of the rank. It is the JVM's, and ends the run.
      Causes.behind(thrown, OutOfMemoryError.class)
          .ifPresent(
              error -> {
                throw error;
              });
      Optional<Failure> failure = Causes.failureBehind(thrown);
      Optional<Throwable> bug =
          Stream.concat(Stream.of(thrown), Arrays.stream(thrown.getSuppressed()))
              .filter(ProcessRanks::isBug)
              .findFirst();
      return bug.isPresent()
          ? ended(rank, Ending.WRONG, Optional.empty(), withPlace(bug.get()))
          : ended(
              rank,
              Ending.FAILED,
              failure,
              failure.map(Failure::message).orElseGet(thrown::toString));
    }
  }

  private Outcome ended(Rank rank, Ending ending, Optional<Failure> failure, String message) {
    return new Outcome(
        rank.index(), ending, failure, message, processControl.nanoTime(), Optional.empty());
  }

  private static boolean isBug(Throwable thrown) {
    return thrown instanceof Error
        || thrown instanceof NullPointerException
        || thrown instanceof IndexOutOfBoundsException
        || thrown instanceof ClassCastException
        || thrown instanceof ConcurrentModificationException;
  }

  private static String withPlace(Throwable bug) {
    return bug
        + Frames.of(bug).stream()
            .limit(8)
            .map(frame -> "\n    at " + frame)
            .collect(Collectors.joining());
  }
}
