package dev.muster.grid;

import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.Transfer;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A thread that makes a halo's sends and receives, since those hold up whoever drives the network.
 */
final class TransferThread {
  private static final String STEP = "exchanging faces";
  private static final long GRACE_NANOS = 1_000_000_000;

  private final Communicator comm;
  private final Tasks tasks;
  private final Guard guard;
  private Tasks.@Nullable Task task;

  // The guard protects these.
  private @Nullable List<Transfer> load;
  private @Nullable MusterException thrown;
  private boolean dismissed;

  TransferThread(Communicator comm, Tasks tasks) {
    this.comm = comm;
    this.tasks = tasks;
    this.guard = new Guard(tasks);
  }

  /** The thread starts with the first load. */
  void carry(List<Transfer> transfers) {
    try {
      task = task == null ? tasks.start("muster-halo-" + comm.rank(), this::work) : task;
    } catch (PlatformException e) {
      throw endJob(e);
    }
    guard.change(() -> load = transfers);
  }

  /** Every call on the communicator ends by its time-out, so this wait needs none. */
  void await() {
    try {
      awaitForEver(() -> load == null);
    } catch (InterruptedException e) {
      Interrupts.restore();
      MusterException interrupted =
          endJob(
              new MusterException(
                  Result.INVALID_USAGE, STEP, "the rank was interrupted", "Close the grid."));
      guard.change(() -> thrown = interrupted);
      throw interrupted;
    }
    MusterException failure = guard.<@Nullable MusterException>get(() -> thrown);
    if (failure != null) {
      throw failure;
    }
  }

  /** Transfers in progress get a second, and then the job is aborted. An interrupt stays set. */
  void dismiss() {
    guard.change(() -> dismissed = true);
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
      } catch (RuntimeException | VirtualMachineError | LinkageError e) {
        MusterException failure = endJob(e);
        guard.change(() -> thrown = failure);
      } finally {
        guard.change(() -> load = null);
      }
    }
  }

  private @Nullable List<Transfer> next() {
    while (true) {
      try {
        awaitForEver(() -> load != null || dismissed);
        return guard.<@Nullable List<Transfer>>get(() -> load);
      } catch (InterruptedException e) {
        comm.abort();
      }
    }
  }

  private void awaitForEver(BooleanSupplier condition) throws InterruptedException {
    boolean met;
    do {
      met = guard.await(condition, Deadline.after(tasks, Options.MAX_TIMEOUT));
    } while (!met);
  }

  /** Neighbours must not wait for faces that will never come. */
  MusterException endJob(Throwable cause) {
    if (cause instanceof MusterException story && comm.failure().isPresent()) {
      return story;
    }
    comm.abort();
    return new MusterException(Failures.of(cause, OptionalInt.of(comm.rank()), STEP), cause);
  }
}
