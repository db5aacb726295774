package dev.muster;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/**
 * One rank's end of a job.
 *
 * <p>All ranks make the same collective calls in the same order, one thread at a time. Queries,
 * {@link #abort} and {@link #close} may come from any thread at any time. The queries are the
 * methods that only describe the job, such as {@link #rank} and {@link #failure}; {@link #stream}
 * is not one.
 *
 * <p>A call with a wrong argument throws and changes nothing. Any other failure ends the job: this
 * and every later collective call, on every rank, throws a {@link MusterException} that names the
 * same culprit. Every wait ends at the time-out, and at an interrupt, which aborts the job and
 * stays set. After close, all but queries, {@link #abort} and {@link #close} throw {@code
 * INVALID_USAGE}.
 */
public interface Communicator extends StreamOperations, AutoCloseable {
  /** The largest value that {@link #allGather} takes. */
  int MAX_GATHER_BYTES = 64 * 1024;

  /** The limit on a gathered value's size times the number of ranks. */
  int MAX_GATHER_TOTAL_BYTES = 64 << 20;

  /** The name by which messages know this communicator. */
  String name();

  /** This rank. */
  int rank();

  /** The number of ranks. */
  int size();

  /** The CUDA ordinal of this rank's device; none for a CPU rank. */
  OptionalInt device();

  /** The ranks that can share memory with this one. */
  Node node();

  /** The ring. */
  Ring ring();

  /**
   * This rank's links, in the order they were made: the previous rank, itself, the next, and on.
   */
  List<Link> links();

  /**
   * Whether a rank may write straight into its neighbour's memory: no link crosses processes, and
   * none between ring neighbours goes through the host. It is the same on all ranks.
   */
  boolean isRingDirect();

  /** The name of the network between nodes, if there are several. */
  Optional<String> network();

  /** The size of the link buffer that is in force. */
  long bufferSize();

  /** How long each part of bring-up took. */
  List<Phase> phases();

  /** The job's health: why it failed, or nothing while it has not. Never waits. */
  Optional<Failure> failure();

  /** What this rank has done so far. */
  Counters counters();

  /** This rank's last calls, oldest first: about 200 of them. */
  List<Operation> recentOperations();

  /**
   * The rank for which the others have waited longest, less the time for which it has waited
   * itself; none if no rank has been seen waiting. It is a collective call, and gives all the same
   * answer.
   */
  OptionalInt straggler();

  /**
   * A stream on this rank's device, made at the first call and destroyed at close.
   *
   * @throws MusterException {@code UNHANDLED_CUDA_ERROR}, which ends the job, if it cannot be made
   */
  long stream();

  /**
   * Allocates a buffer of the same size on every rank, and waits for them all.
   *
   * @throws MusterException {@code CUDA_MALLOC_FAILED}, or {@code SYSTEM_ERROR} on a CPU rank,
   *     without memory; {@code RANK_MISMATCH} if sizes differ; {@code INVALID_ARGUMENT} for a size
   *     below 0 or above 2^48
   */
  Buffer allocate(long bytes);

  /**
   * Lets the peers use memory that the program has allocated in place, as they do a {@link Buffer}.
   * All ranks call this together, each with a range of any size. The memory must not be freed
   * before the registration is closed.
   *
   * @throws MusterException {@code INVALID_DEVICE_POINTER} unless the range is live memory
   */
  Registration register(long address, long bytes);

  /**
   * As {@link #register(long, long)}, but each rank closes its registration by itself, and waits
   * for nothing. All ranks must use this form.
   *
   * @param released may free the memory. It runs on some thread after the registration or the
   *     communicator has been closed, once no operation or peer uses the memory any more
   */
  Registration register(long address, long bytes, Runnable released);

  /** Waits until all ranks have called this. Streams are not involved. */
  void barrier();

  /**
   * Waits for a value from each rank, and returns them by rank. Sizes may differ.
   *
   * @throws MusterException {@code INVALID_ARGUMENT} beyond {@link #MAX_GATHER_BYTES} or {@link
   *     #MAX_GATHER_TOTAL_BYTES}
   */
  List<byte[]> allGather(byte[] value);

  /**
   * Waits for all enqueued operations and for the stream.
   *
   * <p>An operation that has failed holds its stream until the program reacts: by {@link #abort},
   * {@link #close} or {@link #shrink}, or by getting the failure from a call such as this one. If
   * the time-out passes without that, a device-side assertion fails the stream, and with it the
   * context.
   *
   * @throws MusterException the job's failure, if it has failed or fails meanwhile
   */
  void await(long stream);

  /**
   * Makes a communicator of the ranks that pass the same colour, in the order of their keys and
   * then of their ranks, and waits for all ranks. It is a job of its own: it can be used beside
   * this one, fail without it and outlive it. Its name is made of this one's, the split's number
   * and the colour.
   *
   * @throws MusterException as a join does, or the job's failure
   */
  Communicator split(int colour, int key);

  /** As {@link #split(int, int)}, with a name for messages, alike on the ranks of one colour. */
  Communicator split(int colour, int key, String name);

  /**
   * After a failure, makes a communicator of the ranks that call this, in their old order. It waits
   * up to {@code limit} for ranks that are not known to have failed, and as long again for each
   * lost node. This communicator must still be closed, before or after.
   *
   * <p>At most one side of a partition goes on. So the survivors must be more than half of the
   * ranks that are not known to have died, closed or failed by themselves, or half with the lowest.
   *
   * @throws MusterException the job's failure on its culprit; {@code TIMEOUT} if too few come;
   *     {@code INVALID_USAGE} before a failure and for ranks of an init-all; {@code
   *     INVALID_ARGUMENT} for a negative time; or as a join does
   */
  Communicator shrink(Duration limit);

  /**
   * As {@link #shrink(Duration)}, but goes on with any {@code leastRanks} or more. With half of the
   * ranks or fewer, both sides of a partition may go on, each as if it were alone.
   */
  Communicator shrink(Duration limit, int leastRanks);

  /**
   * Makes a communicator of all ranks but these, in their old order. All the others call this, with
   * the same set, and the excluded need do nothing. This communicator may be healthy, and then
   * stays usable. Across hosts, it can make only one at a time.
   *
   * @throws MusterException {@code INVALID_RANK} if this rank is excluded, or one that does not
   *     exist; {@code REMOTE_ERROR} if one that is not excluded has died; {@code INVALID_USAGE} for
   *     ranks of an init-all; or as a join does
   */
  Communicator without(Set<Integer> excluded);

  /**
   * Fails the job, here with {@code INVALID_USAGE} and on other ranks with {@code REMOTE_ERROR},
   * and releases all waits, a GPU's too. The communicator must still be closed.
   */
  void abort();

  /** As {@link #abort()}, with a cause that every rank's failure gives. */
  void abort(String cause);

  /**
   * Leaves the job, without needing any peer. Collectives that are still enqueued get up to a
   * second, and are then aborted. Closing twice is harmless.
   *
   * @throws MusterException if the system refused a release, after trying all the others
   */
  @Override
  void close();
}
