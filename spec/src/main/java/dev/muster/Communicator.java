package dev.muster;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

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
   * Waits for all enqueued collectives and for the stream. Only this tells whether they succeeded:
   * a failed job lets the stream run on.
   *
   * @throws MusterException the job's failure, if it has failed or fails meanwhile
   */
  void await(long stream);

  /**
   * Makes a communicator of the ranks that pass the same colour, in the order of their keys and
   * then of their ranks, and waits for all ranks. It is a job of its own: it can be used beside
   * this one, fail without it and outlive it.
   *
   * <p>The first four that are open at once use this one's links, with an eighth of its buffer
   * size. Further ones, and those split from a part, make links of their own.
   *
   * @throws MusterException as a join does, or the job's failure
   */
  Communicator split(int colour, int key);

  /**
   * After a failure, makes a communicator of the ranks that call this, in their old order. It waits
   * up to {@code patience} for ranks that are not known to have failed, and as long again for each
   * lost node. This communicator must still be closed, before or after.
   *
   * <p>Survivors go on if they are a majority, or if all the rest are culprits that they know of.
   * So two ranks that lose only the network between them both go on.
   *
   * @throws MusterException the job's failure on its culprit; {@code TIMEOUT} if too few come;
   *     {@code INVALID_USAGE} before a failure and for ranks of an init-all; {@code
   *     INVALID_ARGUMENT} for a negative time; or as a join does
   */
  Communicator shrink(Duration patience);

  /**
   * Fails the job, here with {@code INVALID_USAGE} and on other ranks with {@code REMOTE_ERROR},
   * and releases all waits, a GPU's too. The communicator must still be closed.
   */
  void abort();

  /**
   * Leaves the job, without needing any peer. Collectives that are still enqueued get up to a
   * second, and are then aborted. Closing twice is harmless.
   *
   * @throws MusterException if the system refused a release, after trying all the others
   */
  @Override
  void close();
}
