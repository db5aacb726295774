package dev.muster.grid;

import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.Transfer;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * A thread that makes a halo's sends and receives, since those hold up whoever drives the network.
 */
final class Porter {
  private static final String STEP = "exchanging faces";
  private static final long GRACE_NANOS = 1_000_000_000;

  private final Communicator comm;
  private final Tasks tasks;
  private final Tasks.Monitor monitor;
  private Tasks.@Nullable Task task;

  // Guarded by the monitor.
  private @Nullable List<Transfer> load;
  private @Nullable RuntimeException thrown;
  private boolean dismissed;

  Porter(Communicator comm, Tasks tasks) {
    this.comm = comm;
    this.tasks = tasks;
    this.monitor = tasks.newMonitor();
  }

  /** The thread starts with the first load. */
  void carry(List<Transfer> transfers) {
    try {
      task = task == null ? tasks.start("muster-halo-" + comm.rank(), this::work) : task;
    } catch (PlatformException e) {
      throw endJob(e);
    }
    publish(() -> load = transfers);
  }

  /** Every call on the communicator ends by its time-out, so this wait needs none. */
  void await() {
    monitor.lock();
    try {
      while (load != null) {
        monitor.await(GRACE_NANOS);
      }
      if (thrown != null) {
        throw thrown;
      }
    } catch (InterruptedException e) {
      Interrupts.restore();
      thrown =
          endJob(
              new MusterException(
                  Result.INVALID_USAGE, STEP, "the rank was interrupted", "Close the grid."));
      throw thrown;
    } finally {
      monitor.unlock();
    }
  }

  /** Transfers in progress get a second, and then the job is aborted. An interrupt stays set. */
  void dismiss() {
    publish(() -> dismissed = true);
    Tasks.Task running = task;
    while (running != null && !Interrupts.deferred(() -> running.join(GRACE_NANOS))) {
      comm.abort();
    }
    task = null;
  }

  private void work() {
    for (List<Transfer> transfers = next(); transfers != null; transfers = next()) {
      try {
        comm.exchange(transfers, comm.stream());
        comm.await(comm.stream());
      } catch (RuntimeException e) {
        RuntimeException failure = comm.failure().isPresent() ? e : endJob(e);
        publish(() -> thrown = failure);
      } finally {
        publish(() -> load = null);
      }
    }
  }

  private @Nullable List<Transfer> next() {
    monitor.lock();
    try {
      while (load == null && !dismissed) {
        try {
          monitor.await(Long.MAX_VALUE);
        } catch (InterruptedException e) {
          comm.abort();
        }
      }
      return load;
    } finally {
      monitor.unlock();
    }
  }

  /** Neighbours must not wait for faces that will never come. */
  private MusterException endJob(RuntimeException cause) {
    comm.abort();
    return new MusterException(Failures.of(cause, OptionalInt.of(comm.rank()), STEP), cause);
  }

  private void publish(Runnable change) {
    monitor.lock();
    try {
      change.run();
      monitor.signalAll();
    } finally {
      monitor.unlock();
    }
  }
}
