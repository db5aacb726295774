package dev.muster.harness;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Link;
import dev.muster.Options;
import dev.muster.Ring;
import dev.muster.UniqueId;
import dev.muster.harness.concurrent.TaskClock;
import dev.muster.harness.concurrent.TaskExecutor;
import dev.muster.harness.concurrent.TaskLock;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.Held;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/** What one rank's code is given. All that it does through this is watched, and can be faulted. */
public final class Rank {
  private final RankHost host;
  private final Assignment assignment;
  private final int index;
  private volatile Options options;
  private volatile Outcome.@Nullable Joined joined;
  private volatile @Nullable Communicator spanning;

  Rank(RankHost host, Assignment assignment, int index) {
    this.host = host;
    this.assignment = assignment;
    this.index = index;
    this.options = Objects.requireNonNull(assignment.options().get(index));
  }

  /** This rank, from 0. */
  public int index() {
    return index;
  }

  /** The number of ranks in the job. */
  public int count() {
    return assignment.ranks();
  }

  /** The job's id. */
  public UniqueId id() {
    return assignment.id();
  }

  /** The rank's options: its device, the time-out and, after a restart, the generation. */
  public Options options() {
    return options;
  }

  /** Moves {@link #options} on to the next generation, as a survivor does after a failure. */
  public void nextGeneration() {
    Options before = options;
    options = before.generation(before.generation().orElse(0) + 1);
  }

  /** The process's platform. */
  public Platform platform() {
    return host.probe().platform();
  }

  /** The process's backend. It is closed once the process's ranks have all ended. */
  public Backend backend() {
    return host.backend();
  }

  /** Joins the job with {@link #options}. */
  public Communicator join() {
    return join(options());
  }

  /** Joins the job, and notes the ring, links and phases for the {@link Outcome}. */
  public Communicator join(Options options) {
    Communicator comm = backend().join(id(), index, count(), options);
    joined =
        new Outcome.Joined(
            options.generation().orElse(0),
            index == 0 || count() <= Backend.MAX_RANKS ? comm.ring() : new Ring(List.of()),
            comm.links(),
            comm.isRingDirect(),
            comm.phases(),
            comm.network());
    spanning = comm.network().isPresent() ? comm : null;
    return comm;
  }

  /** Marks a place in the code, at which a fault can strike as {@code @name}. */
  public void point(String name) {
    String point = "@" + name;
    Fault.requirePoint(point);
    noteNewLinks();
    host.probe().pass(point);
  }

  /** What this rank has acquired and not released so far, oldest first. */
  public List<Held> held() {
    return host.probe().held().stream().filter(held -> held.rank() == index).toList();
  }

  /**
   * Starts a thread of this rank. If it is still running when the ranks have ended, it is a leak.
   *
   * @throws dev.muster.platform.PlatformException if the system has no thread to give
   */
  public Tasks.Task startThread(String name, Runnable body) {
    return platform().tasks().start(name, body);
  }

  /** A reentrant lock whose waits, and those of its conditions, the simulator can see. */
  public Lock newLock() {
    return new TaskLock(platform().tasks());
  }

  /**
   * A fixed pool of this rank's threads. The simulator can see waits on its futures, but not those
   * on a {@code CompletableFuture}.
   */
  public ExecutorService newExecutor(int threads) {
    return new TaskExecutor(platform().tasks(), threads);
  }

  /** A clock on the platform's time, which on the simulator is virtual. */
  public Clock clock() {
    return new TaskClock(platform().tasks());
  }

  /** Sleeps by the platform's time. */
  public void sleep(Duration time) throws InterruptedException {
    platform().tasks().sleep(Math.max(0, TimeUnit.NANOSECONDS.convert(time)));
  }

  /** Network links are made when they are first needed. */
  private void noteNewLinks() {
    Communicator comm = spanning;
    Outcome.Joined before = joined;
    if (comm != null && before != null) {
      List<Link> links = comm.links();
      if (links.size() > before.links().size()) {
        joined =
            new Outcome.Joined(
                before.generation(),
                before.ring(),
                links,
                before.ringDirect(),
                before.phases(),
                before.network());
      }
    }
  }

  Optional<Outcome.Joined> joined() {
    return Optional.ofNullable(joined);
  }
}
