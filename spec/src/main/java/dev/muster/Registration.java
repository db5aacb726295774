package dev.muster;

/** Memory of the program's own that a rank's peers may use in place. */
public interface Registration extends AutoCloseable {
  /**
   * Whether every other rank of the node reaches the memory. Where one does not, operations stage
   * their data as they do for any other memory, with the same results.
   */
  boolean isInPlace();

  /**
   * Waits for the enqueued operations and for the node's other ranks, which close theirs together
   * with this one. The memory may then be freed, and a graph that uses it must not be replayed.
   *
   * <p>One that was made with a callback waits for nothing.
   *
   * <p>Closing twice, or after the communicator, does nothing. Nor does closing after a failure:
   * free the memory then once the communicator is closed and {@link Backend#awaitReleased} has
   * returned.
   */
  @Override
  void close();
}
