package dev.muster.nccl;

import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.Transfer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The calls that a thread makes between its outermost {@code ncclGroupStart} and the end. */
final class NcclGroup {
  private static final ThreadLocal<@Nullable NcclGroup> OPEN = new ThreadLocal<>();

  private final Map<Comm, GroupedCalls> batches = new LinkedHashMap<>();
  private final Map<Comm, Long> newcomers = new LinkedHashMap<>();
  private int depth = 1;
  private @Nullable MusterException wrongCall;

  private NcclGroup() {}

  static void start() {
    NcclGroup open = OPEN.get();
    if (open == null) {
      OPEN.set(new NcclGroup());
    } else {
      open.depth++;
    }
  }

  static int end() {
    NcclGroup group = OPEN.get();
    if (group == null) {
      throw Errors.usage("no group is open on this thread", "Call ncclGroupStart first.");
    } else if (--group.depth > 0) {
      return Errors.SUCCESS;
    }
    OPEN.set(null);
    return group.run();
  }

  /** After a wrong call, an open group does nothing, and its end gives the same error. */
  static void fail(MusterException error) {
    NcclGroup open = OPEN.get();
    if (open != null && open.wrongCall == null) {
      open.wrongCall = error;
    }
  }

  static int collective(Comm comm, long count, Consumer<Communicator> call) {
    Communicator rank = comm.open();
    NcclGroup open = OPEN.get();
    if (count == 0) {
      // NCCL drops it, so its programs may make one on some ranks only.
      return Errors.SUCCESS;
    } else if (open == null) {
      call.accept(rank);
    } else {
      open.of(comm).add(call);
    }
    return Errors.SUCCESS;
  }

  static int transfer(Comm comm, Transfer transfer, long stream) {
    Communicator rank = comm.open();
    NcclGroup open = OPEN.get();
    if (open == null) {
      rank.exchange(List.of(transfer), stream);
    } else {
      open.of(comm).add(transfer, stream, rank.rank());
    }
    return Errors.SUCCESS;
  }

  /** A call that waits for other ranks. Unless it is {@code awaited}, it is left in progress. */
  static int waiting(Comm comm, boolean awaited, Runnable call) {
    start();
    current().of(comm).addWaiting(call, awaited);
    return end();
  }

  /** A call that makes a communicator, whose handle goes to a pointer at once. */
  static int joining(Comm comm, long pointer, Supplier<Communicator> join) {
    start();
    comm.publish(pointer);
    current().newcomers.put(comm, pointer);
    var _ = waiting(comm, comm.config().blocking(), () -> comm.joined(join.get()));
    return end();
  }

  private static NcclGroup current() {
    return Objects.requireNonNull(OPEN.get());
  }

  private GroupedCalls of(Comm comm) {
    return batches.computeIfAbsent(comm, _ -> new GroupedCalls());
  }

  private int run() {
    try {
      if (wrongCall != null) {
        throw wrongCall;
      }
      enqueue();
      return runJobs();
    } catch (RuntimeException e) {
      // The program will not look at these handles again.
      newcomers.forEach(
          (comm, pointer) -> {
            comm.abort();
            comm.withdraw(pointer);
          });
      throw e;
    }
  }

  private void enqueue() {
    Map<Communicator, GroupedCalls> working = new LinkedHashMap<>();
    batches.forEach(
        (comm, batch) -> {
          if (batch.usesStreams()) {
            working.put(comm.ready(), batch);
          }
        });
    if (!working.isEmpty()) {
      NcclLibrary library = NcclLibrary.get();
      Runnable all = () -> working.forEach((rank, batch) -> batch.enqueue(rank));
      working.forEach((rank, batch) -> batch.gatherStreams(rank, library.devices()));
      library.backend().group(List.copyOf(working.keySet()), all);
      working.forEach((rank, batch) -> batch.scatterStreams(rank, library.devices()));
    }
  }

  private int runJobs() {
    List<AsyncJob> jobs = new ArrayList<>();
    batches.forEach(
        (comm, batch) ->
            batch
                .job()
                .ifPresent(
                    job -> {
                      jobs.add(job);
                      comm.run(job);
                    }));
    List<MusterException> errors = new ArrayList<>();
    int result = Errors.SUCCESS;
    for (AsyncJob job : jobs) {
      if (job.isAwaited()) {
        job.await();
        job.error().ifPresent(errors::add);
      } else {
        result = Errors.IN_PROGRESS;
      }
    }
    if (!errors.isEmpty()) {
      // The caller may act for the culprit too, and then gets the culprit's own code.
      throw errors.stream()
          .filter(error -> error.code() != Result.REMOTE_ERROR)
          .findFirst()
          .orElse(errors.getFirst());
    }
    return result;
  }
}
