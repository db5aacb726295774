package dev.muster;

import dev.muster.platform.Platform;
import java.time.Duration;
import java.util.List;

/**
 * Makes communicators on one platform. Thread-safe: ranks that are threads may share one.
 *
 * <p>It keeps what is slow to make (references to primary contexts, loaded kernels, peer access)
 * until it closes, after which making a communicator is {@code INVALID_USAGE}. No call changes the
 * caller's current context or CPU affinity.
 */
public interface Backend extends AutoCloseable {
  /** The most ranks in one node: the ranks of a host that can share memory. */
  int MAX_RANKS = 128;

  /** The most ranks in a communicator with a {@linkplain Options#root(String) root}. */
  int MAX_RANKS_ACROSS_HOSTS = 65_536;

  /** The platform beneath, for code that wants to run wherever Muster does. */
  Platform platform();

  /**
   * The time-out that a rank with these options has, for a {@link Bootstrap} to keep to.
   *
   * @throws MusterException {@code INVALID_ARGUMENT} if a variable is mangled
   */
  Duration timeout(Options options);

  /** A new id, for all ranks of one job. */
  UniqueId newId();

  /**
   * A new id that is enough to join across hosts, with no root. It carries an address at which this
   * backend listens until all ranks of one job have asked, or until it closes. This process need
   * not be a rank. {@code NCCL_SOCKET_IFNAME} picks the interface.
   *
   * @throws MusterException {@code SYSTEM_ERROR} if it cannot listen
   */
  UniqueId newIdWithAddress();

  /**
   * Joins a job, and returns once all of its ranks have. Ranks may be threads, processes or both,
   * and may share a GPU. Across hosts they need a {@linkplain Options#root(String) root}. A join
   * that fails leaves nothing to close.
   *
   * @throws MusterException {@code SYSTEM_ERROR} without a usable driver, {@code
   *     UNSUPPORTED_DEVICE_COUNT}, {@code INVALID_RANK} or {@code INVALID_DEVICE_INDEX}, checked in
   *     that order; {@code RANK_MISMATCH} if ranks disagree; {@code TIMEOUT}, listing the ranks
   *     that never came; {@code REMOTE_ERROR} if another rank fails; {@code INVALID_USAGE} on an
   *     interrupt, which stays set; or the code of whatever failed here
   */
  Communicator join(UniqueId id, int rank, int ranks, Options options);

  /**
   * Joins with ranks that can already all-gather, on one host or several, with no id or root to
   * pass round.
   *
   * @throws MusterException as {@link #join(UniqueId, int, int, Options)} does; {@code
   *     SYSTEM_ERROR} if the all-gather fails
   */
  Communicator join(Bootstrap bootstrap, Options options);

  /**
   * In place of a join, tells a job's other ranks that this one will not come. Their joins fail
   * with {@code REMOTE_ERROR}, which names this rank and gives the cause. It needs no GPU, and
   * waits up to 30 seconds, or the time-out if that is shorter, for ranks that have not begun to
   * join.
   *
   * @throws MusterException only for a wrong argument, or a closed backend
   */
  void abortJoin(UniqueId id, int rank, int ranks, Options options, String cause);

  /**
   * Runs {@code body}, holding back the {@linkplain StreamOperations stream operations} that it
   * makes on these communicators, and then enqueues them all together. So one thread can act for
   * several ranks that wait for each other. Sends and receives that follow each other on one
   * communicator and stream become one {@linkplain StreamOperations#exchange exchange}, unless one
   * writes what another uses.
   *
   * <p>If the body throws, nothing is enqueued. Calls that wait, such as {@code await} or {@code
   * barrier}, fail there with {@code INVALID_USAGE}.
   */
  void group(List<Communicator> communicators, Runnable body);

  /**
   * Starts {@link #join} on a thread of Muster's own. Its failures come from the result, but for a
   * null argument or a closed backend.
   */
  PendingJoin startJoin(UniqueId id, int rank, int ranks, Options options);

  /**
   * Makes every rank of a job from the calling thread, with no id and no shared segment. Rank r
   * gets {@code devices.get(r)}; a device may appear more than once. If one fails, all are undone.
   *
   * @throws MusterException as {@link #join} does
   */
  LocalRanks initAll(List<Integer> devices, Options options);

  /** As {@link #initAll(List, Options)}, with rank r on device r. */
  LocalRanks initAll(int ranks, Options options);

  /**
   * Waits until all memory of closed communicators has been freed. What a rank has shared is kept
   * until each of its peers has closed too, or died.
   *
   * @return whether that happened in time
   */
  boolean awaitReleased(Duration timeout) throws InterruptedException;

  /**
   * Cancels pending joins, closes open communicators, waits up to 5 seconds for {@link
   * #awaitReleased} and releases the rest. What a slower peer still has open is freed when it lets
   * go. Closing twice is harmless.
   *
   * @throws MusterException if the system refused a release, after trying all the others
   */
  @Override
  void close();
}
