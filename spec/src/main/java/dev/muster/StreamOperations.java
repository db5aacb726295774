package dev.muster;

import java.util.List;

/**
 * The operations of a {@link Communicator} that move data. Each is enqueued on a stream and returns
 * at once, within a host and across hosts. A rank's operations run one after another, whatever
 * their streams. Only ranks on one GPU of one process wait in the call for each other. A CPU rank
 * ignores the stream, and waits for the result.
 *
 * <p>Counts are in elements, and addresses are aligned to an element. An address may be in a {@link
 * Buffer} or in memory that another library allocated, and ranks may differ in that. Ranks that
 * disagree on the operation, count, type, reduction or root get {@code RANK_MISMATCH}, at the
 * latest from {@code await}.
 *
 * <p>They are calls on the communicator, so one thread makes them at a time. A wrong call throws
 * {@code INVALID_DEVICE_POINTER}, {@code INVALID_TYPE}, {@code INVALID_OPERATION}, {@code
 * INVALID_RANK} for a root or peer, or {@code INVALID_ARGUMENT} for a negative count or ranges that
 * overlap other than in place.
 *
 * <p>A stream that is capturing a CUDA graph records the operation. Each replay then counts as that
 * call. Await replays before closing the communicator.
 */
public interface StreamOperations {
  /** The most transfers in one {@link #exchange}. */
  int MAX_TRANSFERS = 4096;

  /**
   * Copies the root's {@code send}, which other ranks ignore, to every rank's {@code receive}. The
   * two may be equal.
   */
  void broadcast(long send, long receive, long count, DataType type, int root, long stream);

  /** Broadcasts between the starts of buffers. */
  default void broadcast(
      Buffer send, Buffer receive, long count, DataType type, int root, long stream) {
    broadcast(send.address(), receive.address(), count, type, root, stream);
  }

  /**
   * Combines every rank's {@code send} into the root's {@code receive}, which may equal it and
   * which other ranks ignore.
   */
  void reduce(
      long send, long receive, long count, DataType type, ReduceOp op, int root, long stream);

  /** Reduces by a pre-multiplied sum. */
  void reduce(
      long send, long receive, long count, DataType type, PreMulSum op, int root, long stream);

  /** Reduces between the starts of buffers. */
  default void reduce(
      Buffer send, Buffer receive, long count, DataType type, ReduceOp op, int root, long stream) {
    reduce(send.address(), receive.address(), count, type, op, root, stream);
  }

  /** Combines every rank's {@code send} into every rank's {@code receive}. They may be equal. */
  void allReduce(long send, long receive, long count, DataType type, ReduceOp op, long stream);

  /** All-reduces by a pre-multiplied sum. */
  void allReduce(long send, long receive, long count, DataType type, PreMulSum op, long stream);

  /** All-reduces between the starts of buffers. */
  default void allReduce(
      Buffer send, Buffer receive, long count, DataType type, ReduceOp op, long stream) {
    allReduce(send.address(), receive.address(), count, type, op, stream);
  }

  /**
   * Copies rank r's {@code send} to block r of every rank's {@code receive}, which has a block of
   * {@code count} elements for each rank. In place, {@code send} is the rank's own block.
   */
  void allGather(long send, long receive, long count, DataType type, long stream);

  /** All-gathers between the starts of buffers. */
  default void allGather(Buffer send, Buffer receive, long count, DataType type, long stream) {
    allGather(send.address(), receive.address(), count, type, stream);
  }

  /**
   * Combines block r of every rank's {@code send} into rank r's {@code receive}. {@code send} has a
   * block of {@code count} elements for each rank. In place, {@code receive} is the rank's own
   * block.
   */
  void reduceScatter(long send, long receive, long count, DataType type, ReduceOp op, long stream);

  /** Reduce-scatters by a pre-multiplied sum. */
  void reduceScatter(long send, long receive, long count, DataType type, PreMulSum op, long stream);

  /** Reduce-scatters between the starts of buffers. */
  default void reduceScatter(
      Buffer send, Buffer receive, long count, DataType type, ReduceOp op, long stream) {
    reduceScatter(send.address(), receive.address(), count, type, op, stream);
  }

  /**
   * Copies block s of rank r's {@code send} to block r of rank s's {@code receive}. Both have a
   * block of {@code count} elements for each rank. They may be equal.
   */
  void allToAll(long send, long receive, long count, DataType type, long stream);

  /** Exchanges blocks between the starts of buffers. */
  default void allToAll(Buffer send, Buffer receive, long count, DataType type, long stream) {
    allToAll(send.address(), receive.address(), count, type, stream);
  }

  /**
   * Copies rank r's {@code send} to block r of the root's {@code receive}, which other ranks
   * ignore. In place, the root's {@code send} is its own block.
   */
  void gather(long send, long receive, long count, DataType type, int root, long stream);

  /**
   * Copies block r of the root's {@code send}, which other ranks ignore, to rank r's {@code
   * receive}. In place, the root's {@code receive} is its own block.
   */
  void scatter(long send, long receive, long count, DataType type, int root, long stream);

  /** An {@link #exchange} of one send. It holds the stream until the peer receives. */
  void send(long address, long count, DataType type, int peer, long stream);

  /** Sends from the start of a buffer. */
  default void send(Buffer buffer, long count, DataType type, int peer, long stream) {
    send(buffer.address(), count, type, peer, stream);
  }

  /** An {@link #exchange} of one receive. */
  void receive(long address, long count, DataType type, int peer, long stream);

  /** Receives at the start of a buffer. */
  default void receive(Buffer buffer, long count, DataType type, int peer, long stream) {
    receive(buffer.address(), count, type, peer, stream);
  }

  /**
   * Sends and receives as one operation, which cannot deadlock if every peer makes its matching
   * transfers in one call too. Only the ranks that are named take part. The transfers advance
   * together, so none may depend on another's being done first.
   *
   * <p>Between two ranks the n-th send meets the n-th receive, however each has grouped them. The
   * two must have the same count and type, or the job fails with {@code RANK_MISMATCH}. No receive
   * may overlap another transfer.
   */
  void exchange(List<Transfer> transfers, long stream);
}
