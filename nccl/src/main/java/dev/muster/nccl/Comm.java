package dev.muster.nccl;

import dev.muster.Communicator;
import dev.muster.MusterException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * What an {@code ncclComm_t} stands for. A handle is a number that is never used again, so a stale
 * one is an error and no crash.
 */
final class Comm {
  /** How far the program has come with taking it down. */
  enum Stage {
    OPEN,
    FINALIZED,
    REVOKED
  }

  private static final Map<Long, Comm> ALL = new ConcurrentHashMap<>();
  private static final AtomicLong HANDLES = new AtomicLong(0x6d75_7374_0000L);

  private final long handle = newHandle();
  private final Config config;
  private final Reductions reductions = new Reductions();
  private final Registered registered = new Registered();
  private volatile @Nullable Communicator rank;
  private volatile @Nullable AsyncJob job;
  private volatile Stage stage = Stage.OPEN;
  private volatile boolean aborted;

  Comm(Config config) {
    this.config = config;
  }

  /** A number that can pass for a pointer. */
  static long newHandle() {
    return HANDLES.addAndGet(Long.BYTES);
  }

  static Optional<Comm> find(long handle) {
    return Optional.ofNullable(ALL.get(handle));
  }

  static Comm of(long handle) {
    Comm comm = ALL.get(handle);
    if (comm == null) {
      throw Errors.argument(
          handle == 0 ? "the communicator is NULL" : "the communicator is unknown, or destroyed",
          "Pass a live one.");
    }
    return comm;
  }

  /** A process that ends well closes first, so that peers who need it no more see no death. */
  static void leaveAll() {
    for (Comm comm : List.copyOf(ALL.values())) {
      comm.cancelJob();
      try {
        comm.closeRank();
      } catch (MusterException refused) {
        // The process's end releases it.
      }
    }
  }

  /** Gives the program the handle. */
  void publish(long pointer) {
    ALL.put(handle, this);
    Pointers.putLong(pointer, handle);
  }

  /** Takes the handle back. */
  void withdraw(long pointer) {
    ALL.remove(handle);
    Pointers.putLong(pointer, 0);
  }

  void joined(Communicator joined) {
    rank = joined;
    if (aborted) {
      joined.close();
    }
  }

  Config config() {
    return config;
  }

  Reductions reductions() {
    return reductions;
  }

  Registered registered() {
    return registered;
  }

  Stage stage() {
    return stage;
  }

  void beginFinalize() {
    stage = Stage.FINALIZED;
  }

  /** Ends all that is in progress. The ranks can still make new communicators from this one. */
  void revoke(String cause) {
    cancelJob();
    Communicator joined = rank;
    stage = Stage.REVOKED;
    if (joined != null) {
      job = null;
      joined.abort(cause);
    }
  }

  /** The rank, once every non-blocking call has ended well. */
  Communicator ready() {
    requireIdle();
    AsyncJob last = job;
    if (last != null && !last.isAwaited()) {
      last.throwIfFailed();
    }
    Communicator joined = rank;
    if (joined == null) {
      throw inProgress();
    }
    return joined;
  }

  /** The rank, for a call that starts more work on it. */
  Communicator open() {
    if (stage != Stage.OPEN) {
      throw Errors.usage(
          "the communicator is " + (stage == Stage.REVOKED ? "revoked" : "finalized"),
          "Destroy it, and make another.");
    }
    return ready();
  }

  void requireIdle() {
    if (isBusy()) {
      throw inProgress();
    }
  }

  boolean isBusy() {
    AsyncJob last = job;
    return last != null && !last.isDone();
  }

  void run(AsyncJob next) {
    job = next;
    next.start();
    if (aborted) {
      next.cancel();
    }
  }

  /** Why it has failed. Asking never releases a stream that the failure holds. */
  Optional<MusterException> error() {
    AsyncJob last = job;
    Communicator joined = rank;
    if (last != null && !last.isAwaited() && last.error().isPresent()) {
      return last.error();
    }
    // Once it is finalized or revoked it needs no peer, so their failures are not its own.
    return joined == null || stage != Stage.OPEN
        ? Optional.empty()
        : joined.failure().map(failure -> new MusterException(failure, null));
  }

  /** Waits for the enqueued operations. A failure that came after them is no concern of theirs. */
  void flush() {
    Communicator joined = rank;
    if (joined != null && isAtWork(joined)) {
      try {
        joined.await(joined.stream());
      } catch (MusterException e) {
        if (isAtWork(joined)) {
          throw e;
        }
      }
    }
  }

  void destroy() {
    ALL.remove(handle);
    try {
      if (stage == Stage.OPEN) {
        flush();
      }
    } finally {
      closeRank();
    }
  }

  /** From any thread, also before or during the join. */
  void abort() {
    aborted = true;
    ALL.remove(handle);
    cancelJob();
    Communicator joined = rank;
    // Many programs end this way. A rank that has done its part must not fail slower peers.
    if (joined != null && isAtWork(joined)) {
      joined.abort("by ncclCommAbort");
    }
    closeRank();
  }

  void cancelJob() {
    AsyncJob last = job;
    if (last != null) {
      last.cancel();
    }
  }

  private void closeRank() {
    Communicator joined = rank;
    if (joined != null) {
      joined.close();
    }
  }

  private static boolean isAtWork(Communicator rank) {
    return rank.recentOperations().getLast().ended().isEmpty();
  }

  private static MusterException inProgress() {
    return Errors.argument(
        "an earlier call on the communicator has not ended",
        "End its group, and wait until ncclCommGetAsyncError no longer gives ncclInProgress.");
  }
}
