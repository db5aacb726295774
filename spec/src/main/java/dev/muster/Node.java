package dev.muster;

import dev.muster.platform.IpcHandle;
import java.util.List;

/**
 * The ranks of a communicator that can share memory with this one. They need not be consecutive.
 *
 * <p>Queries may come from any thread. The other calls are collective over the node alone: its
 * ranks make them in one order with the communicator's own, and other nodes need not make them at
 * all. They fail as calls on the {@link Communicator} do.
 */
public interface Node {
  /** This node's number. Nodes are numbered from 0 by ascending leader. */
  int number();

  /** This rank's index in {@link #members}. */
  int localRank();

  /** The node's ranks in the communicator, ascending. The first is its leader. */
  List<Integer> members();

  /** The leader of every node, by node number. */
  List<Integer> leaders();

  /**
   * The number of the node that holds a rank.
   *
   * @throws MusterException {@code INVALID_RANK} if the communicator has no such rank
   */
  int numberOf(int rank);

  /** Waits until the node's ranks have called this. What each wrote before, all see after. */
  void barrier();

  /** As {@link #createWindow(long, WindowOptions)}, with nothing set. */
  default Window createWindow(long bytes) {
    return createWindow(bytes, WindowOptions.defaults());
  }

  /**
   * Gives each rank of the node a segment of zeros, and maps it for the others. Every page is
   * reserved first, so touching one is never a bus error.
   *
   * @throws MusterException {@code SYSTEM_ERROR}, or {@code CUDA_MALLOC_FAILED} on a device, with
   *     the bytes needed and free; {@code RANK_MISMATCH} if sizes or options differ; {@code
   *     INVALID_ARGUMENT} for a size below 1, or a kind that these ranks cannot use
   */
  Window createWindow(long bytes, WindowOptions options);

  /**
   * Reuses, in this communicator's ranks, a window of a communicator that holds all of them: its
   * parent in a split, say. Each rank keeps its segment, and offsets mean what they did.
   *
   * <p>The view has signals of its own, and a heap of {@code heapBytes} that is taken from the end
   * of the window's until the view closes. Closing the window or its communicator closes its views,
   * and must wait until none is copying on a device.
   *
   * @throws MusterException {@code RANK_MISMATCH} unless all pass their ends of one window; {@code
   *     INVALID_ARGUMENT} if its heap has no such room
   */
  Window view(Window window, long heapBytes);

  /**
   * Describes a shared array of 32-bit integers, 4 bytes each. Nothing is acquired until it is
   * {@linkplain SharedObject#open opened}.
   *
   * @param name up to 100 letters, digits, dots, dashes and underscores
   * @throws MusterException {@code INVALID_ARGUMENT} for another name, or a size out of range
   */
  SharedObject.Array<Integer> sharedInts(String name, long bytes);

  /** As {@link #sharedInts}, of IPC handles, 64 bytes each. */
  SharedObject.Array<IpcHandle> sharedHandles(String name, long bytes);

  /** As {@link #sharedInts}, of IPC handles with sizes, 72 bytes each. */
  SharedObject.Array<SharedObject.SizedHandle> sharedSizedHandles(String name, long bytes);

  /** As {@link #sharedInts}, of semaphores, 32 bytes each. */
  SharedObject.Semaphores sharedSemaphores(String name, long bytes);
}
