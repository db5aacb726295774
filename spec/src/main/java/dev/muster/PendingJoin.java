package dev.muster;

/** A join under way. Thread-safe. */
public interface PendingJoin extends AutoCloseable {
  /** Whether {@link #await} would return, or throw, at once. */
  boolean isDone();

  /**
   * Waits for the join. The caller then owns the communicator. An interrupt cancels the join.
   *
   * @throws MusterException as {@link Backend#join} does; {@code INVALID_USAGE} once cancelled
   */
  Communicator await();

  /**
   * Cancels the join, unless {@link #await} has returned, and waits until it is undone. Peers get
   * {@code REMOTE_ERROR}.
   */
  @Override
  void close();
}
