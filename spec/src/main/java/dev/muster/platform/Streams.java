package dev.muster.platform;

import static dev.muster.platform.CudaError.OUT_OF_MEMORY;
import static dev.muster.platform.CudaError.UNKNOWN;

import dev.muster.Internal;
import java.util.List;

/** Streams of the current context. */
public interface Streams {
  /** The legacy default stream, which waits for all blocking streams, and they for it. */
  long DEFAULT = 0;

  /** Creates a stream. A {@code blocking} one takes turns with {@link #DEFAULT}. */
  @Call(value = "cuStreamCreate", cuda = OUT_OF_MEMORY)
  @Acquires(Resource.STREAM)
  long create(boolean blocking);

  /** Destroys a stream at once. Its work still runs. */
  @Call(value = "cuStreamDestroy", cuda = UNKNOWN)
  @Releases(Resource.STREAM)
  void destroy(long stream);

  /** Whether all of the stream's work is done. */
  @Call(value = "cuStreamQuery", cuda = UNKNOWN)
  boolean isIdle(long stream);

  /** Waits for the stream's work, with no deadline and deaf to interrupts. */
  @Call(value = "cuStreamSynchronize", cuda = UNKNOWN)
  void synchronize(long stream);

  /**
   * Holds the stream, and the hardware queue that it is on, until each of up to 255 64-bit words,
   * given by device address, has a bit set. This occupies no multiprocessor.
   */
  @Call(value = "cuStreamBatchMemOp", cuda = UNKNOWN)
  @Internal
  void waitUntilNonZero(long stream, List<Long> words);

  /**
   * As {@link #waitUntilNonZero} for up to 127 words, and then sets the low half of each to 0 and
   * stores {@code ticket} in the 64-bit word {@code done}.
   */
  @Call(value = "cuStreamBatchMemOp", cuda = UNKNOWN)
  @Internal
  void takeSignals(long stream, List<Long> words, long done, long ticket);

  /** Waits for all work in the current context, with no deadline and deaf to interrupts. */
  @Call(value = "cuCtxSynchronize", cuda = UNKNOWN)
  void synchronizeAll();

  /**
   * Has a stream, which is not the default one, record its work in place of running it. Other
   * threads' calls do not disturb that, and querying the stream does.
   */
  @Call(value = "cuStreamBeginCapture", cuda = OUT_OF_MEMORY)
  void beginCapture(long stream);

  /** Whether a stream records its work. */
  @Call(value = "cuStreamIsCapturing", cuda = UNKNOWN)
  boolean isCapturing(long stream);

  /** Ends a capture, and returns the work as an executable graph. */
  @Call(value = "cuStreamEndCapture", cuda = OUT_OF_MEMORY)
  @Acquires(Resource.GRAPH)
  long endCapture(long stream);

  /** Enqueues a graph's work. */
  @Call(value = "cuGraphLaunch", cuda = UNKNOWN)
  void replay(long graph, long stream);

  /** Destroys a graph at once. Its enqueued replays still run. */
  @Call(value = "cuGraphExecDestroy", cuda = UNKNOWN)
  @Releases(Resource.GRAPH)
  void destroyGraph(long graph);
}
