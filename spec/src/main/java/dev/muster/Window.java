package dev.muster;

import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Equal segments of memory, one for each rank of a {@link Node}, which the others have mapped.
 * Ranks are those of the communicator, and offsets count from the start of a segment.
 *
 * <p>Nothing orders one rank's writes before another's reads but a {@link #signal} or a barrier.
 * Look-ups, the heap, and copies on a host window may come from any thread; the rest count as calls
 * on the communicator. A call fails with {@code INVALID_RANK} for a rank that does not exist,
 * {@code INVALID_ARGUMENT} outside a segment or for a rank that it cannot reach, and {@code
 * INVALID_USAGE} after close. After the job has failed, a rank can still copy to and from its own
 * segment, as with a {@link Buffer}.
 */
public interface Window extends AutoCloseable {
  /** What segments, and blocks of the heap, start at a multiple of. */
  int ALIGNMENT = 64;

  /** What the memory is made of. */
  enum Kind {
    /** Private memory, for ranks that are threads of one process. */
    ANONYMOUS,
    /** Files in memory that have no name and that {@code /dev/shm} does not count. */
    MEMFD,
    /** Files in {@code /dev/shm}, whose names go once all ranks have mapped them. */
    POSIX,
    /** System V segments. */
    SYSTEM_V,
    /** Files with no name on a hugetlbfs mount. */
    HUGETLBFS,
    /** Device memory, which other processes open by IPC handle. */
    DEVICE_IPC,
    /** Device memory, which other processes import by cuMem descriptor. */
    DEVICE_CUMEM;

    /** Whether the memory is a GPU's. */
    public boolean isOnDevice() {
      return this == DEVICE_IPC || this == DEVICE_CUMEM;
    }
  }

  /** How descriptors get from one process to another. */
  enum Passing {
    /** Their owner sends them over a Unix socket. */
    SCM_RIGHTS,
    /** Each rank fetches them, which needs the right to trace their owner. */
    PIDFD_GETFD
  }

  /** The kind that was obtained. */
  Kind kind();

  /** The size of each rank's segment, in bytes. */
  long size();

  /** The size of the host pages that were obtained; 0 on a device. */
  long pageSize();

  /** How its descriptors were passed, if it needed any. */
  Optional<Passing> passing();

  /**
   * Where this rank reaches a rank's segment. Nothing if that rank is on another node, its GPU is
   * out of reach, or the network is forced.
   */
  OptionalLong address(int rank);

  /**
   * The same memory, which throws {@link IllegalStateException} once the window is closed. Nothing
   * on a device, or where there is no {@link #address}.
   */
  Optional<MemorySegment> segment(int rank);

  /** The place in another rank's segment that an address has in this rank's own. */
  OptionalLong translate(long address, int rank);

  /** Copies into a rank's segment, and waits until the bytes have arrived. */
  void put(int rank, long offset, MemorySegment source);

  /** As {@link #put(int, long, MemorySegment)}, from this rank's own segment. */
  void put(int rank, long offset, long ownOffset, long bytes);

  /** Fills {@code target} from a rank's segment. */
  void get(int rank, long offset, MemorySegment target);

  /** As {@link #get(int, long, MemorySegment)}, into this rank's own segment. */
  void get(int rank, long offset, long ownOffset, long bytes);

  /** Tells a rank of the node that this one's copies so far are done. Signals add up. */
  void signal(int rank);

  /** Waits for a signal from a rank of the node, and uses it up. */
  void awaitSignal(int rank);

  /**
   * Takes a block from the heap, and gives its offset. It needs no peer: equal requests give equal
   * offsets on all ranks. The last byte can be had.
   *
   * @throws MusterException {@code INVALID_ARGUMENT}, with the bytes needed and free
   */
  long allocate(long bytes);

  /** The largest block that {@link #allocate} would give. */
  long available();

  /** Frees every block. The heaps of views stay theirs. */
  void reset();

  /**
   * For a device window, pinned host memory of the same size, made at the first call. It is a
   * window with a heap of its own, that only this rank has mapped.
   */
  Optional<Window> staging();

  /**
   * Checks, together with the node's other ranks, that each mapping shows the right segment. It
   * overwrites the first 24 bytes of each.
   *
   * @throws MusterException {@code SYSTEM_ERROR}, which ends the job, if one does not
   */
  void selfTest();

  /**
   * Unmaps the segments, without waiting for peers, who may go on using this rank's. Memory that an
   * operation is using stays until that has ended, and an anonymous or device segment until all
   * ranks have closed. Closing twice, or after the communicator, is harmless.
   */
  @Override
  void close();
}
