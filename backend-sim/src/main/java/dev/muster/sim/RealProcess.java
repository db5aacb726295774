package dev.muster.sim;

import dev.muster.Internal;
import java.lang.foreign.MemorySegment;

/**
 * A process of the real machine that uses the simulated driver, as under {@code muster exec}. Its
 * host memory is its own, and not the simulator's. No method may wait for the process.
 */
@Internal
public interface RealProcess {
  /** Bytes that lie outside the simulator, and can change without its knowing. */
  interface Bytes {
    /** Fills {@code target}, and says whether the range is mapped. */
    boolean read(long offset, MemorySegment target);

    /** Copies {@code source}, and says whether the range is mapped. */
    boolean write(long offset, MemorySegment source);

    /** Says that the simulator has no more use for them. */
    void close();
  }

  /** A thread that makes calls for a real one, whose stack reports should show. */
  interface Proxy {
    /** An object with this message, whose stack trace is that of the real call in progress. */
    Throwable callSite(String label);
  }

  /** The start of the addresses that the process has set aside for the driver. */
  long firstAddress();

  /** The end of those addresses. */
  long endAddress();

  /** All its memory, by address. */
  Bytes memory();

  /** Makes memory that any process can {@link #map}. */
  Bytes share(long bytes);

  /** Has the process map shared memory, before its call returns. */
  void map(long address, long bytes, Bytes shared);

  /** Undoes {@link #map}. */
  void unmap(long address, long bytes);
}
