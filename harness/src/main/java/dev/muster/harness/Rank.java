package dev.muster.harness;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.locks.Lock;

/**
 * What one rank's code is given. All that it does through this is watched, and can be faulted. Any
 * thread of the rank may call it.
 */
public interface Rank {
  /** This rank, from 0. */
  int index();

  /** The number of ranks in the job. */
  int count();

  /** The job's id. */
  UniqueId id();

  /**
   * The options to join with. The rank's device, the time-out, the root across hosts and the
   * generation after a restart travel through these alone.
   */
  Options options();

  /** Moves {@link #options} on to the next generation, as a survivor does after a failure. */
  void nextGeneration();

  /** The process's platform. */
  Platform platform();

  /**
   * The process's backend. It is closed once the process's ranks have all ended, and a communicator
   * that is still open then is a leak.
   */
  Backend backend();

  /** Joins the job with {@link #options}. */
  Communicator join();

  /**
   * Joins the job, and notes the ring, links and phases for the {@link Outcome}.
   *
   * @throws dev.muster.MusterException as {@link Backend#join(UniqueId, int, int, Options)} does
   */
  Communicator join(Options options);

  /** In place of joining, tells the other ranks why this one will not come. */
  default void abortJoin(String cause) {
    backend().abortJoin(id(), index(), count(), options(), cause);
  }

  /**
   * Marks a place in the code, at which a fault can strike as {@code @name}. Leave the {@code @}
   * out here.
   *
   * @throws IllegalArgumentException for a name that a fault could not spell
   */
  void point(String name);

  /** What this rank has acquired and not released so far, oldest first. */
  List<LedgerEntry> held();

  /**
   * Starts a thread of this rank. If it is still running when the ranks have ended, it is a leak.
   *
   * @throws dev.muster.platform.PlatformException if the system has no thread to give
   */
  Tasks.Task startThread(String name, Runnable body);

  /** A reentrant lock whose waits, and those of its conditions, the simulator can see. */
  Lock newLock();

  /**
   * A fixed pool of this rank's threads. The simulator can see waits on its futures, but not those
   * on a {@code CompletableFuture}.
   */
  ExecutorService newExecutor(int threads);

  /** A clock on the platform's time, which on the simulator is virtual. */
  Clock clock();

  /** Sleeps by the platform's time. */
  void sleep(Duration time) throws InterruptedException;
}
