package dev.muster.platform;

import static dev.muster.platform.CudaError.OUT_OF_MEMORY;
import static dev.muster.platform.CudaError.UNKNOWN;

import dev.muster.Internal;
import java.util.List;

/** Streams of the current context. */
public interface Streams {
  /** The legacy default stream, which waits for all blocking streams, and they for it. */
  long DEFAULT = 0;

  /**
   * Which threads a capture forbids to make unsafe calls: those that allocate, free, synchronize or
   * query. A forbidden call fails with {@link CudaError#STREAM_CAPTURE_UNSUPPORTED}, and
   * invalidates the capture. Each capture has a mode, and so has each thread.
   */
  enum CaptureMode {
    /**
     * Such a capture restricts every thread of the process. Such a thread, which is the default, is
     * restricted by its own captures and by every global one.
     */
    GLOBAL,
    /** Such a capture restricts only its own thread, and such a thread only its own captures do. */
    THREAD_LOCAL,
    /** Such a capture restricts no thread, and such a thread is never restricted. */
    RELAXED
  }

  /** Whether a stream records its work. */
  enum CaptureStatus {
    /** It does not. */
    NONE,
    /** It does. */
    ACTIVE,
    /** It did until a call broke the rules. The capture must still be ended. */
    INVALIDATED
  }

  /**
   * A stream's capture.
   *
   * @param id the same for all streams of one capture, and never used again; 0 unless it is active
   */
  record CaptureInfo(CaptureStatus status, long id) {
    /** It may gain components. */
    @Internal
    public CaptureInfo {}
  }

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
   * Has the stream's later work wait for the work that an event, of any context, stands for now.
   *
   * <p>An event that was recorded during a capture draws the stream into that capture. A capturing
   * stream can wait only for events of its own capture.
   */
  @Call(value = "cuStreamWaitEvent", cuda = UNKNOWN)
  void waitEvent(long stream, long event);

  /**
   * On a capturing stream, has each replay of the graph wait for the work that the event stands for
   * at the time of that replay.
   */
  @Call(value = "cuStreamWaitEvent", cuda = UNKNOWN)
  void waitEventExternal(long stream, long event);

  /**
   * Enqueues a function, which a thread of the driver runs while the stream waits. It must make no
   * CUDA call, and is not run if the context fails first. What it throws is treated as uncaught.
   */
  @Call(value = "cuLaunchHostFunc", cuda = UNKNOWN)
  void launchHostFunction(long stream, Runnable function);

  /**
   * Holds the stream, and the hardware queue that it is on, until each of up to 255 64-bit words,
   * given by device address, has a bit set. This occupies no multiprocessor.
   */
  @Call(value = "cuStreamBatchMemOp", cuda = UNKNOWN)
  @Internal
  void waitUntilNonZero(long stream, List<Long> words);

  /** Holds the stream likewise, until a 64-bit word is at least {@code value}. */
  @Call(value = "cuStreamBatchMemOp", cuda = UNKNOWN)
  @Internal
  void waitUntilAtLeast(long stream, long word, long value);

  /** Waits for all work in the current context, with no deadline and deaf to interrupts. */
  @Call(value = "cuCtxSynchronize", cuda = UNKNOWN)
  void synchronizeAll();

  /** Has a stream, which is not the default one, record its work in place of running it. */
  @Call(value = "cuStreamBeginCapture", cuda = OUT_OF_MEMORY)
  void beginCapture(long stream, CaptureMode mode);

  /** Begins a {@linkplain CaptureMode#RELAXED relaxed} capture. */
  @Call(value = "cuStreamBeginCapture", cuda = OUT_OF_MEMORY)
  default void beginCapture(long stream) {
    beginCapture(stream, CaptureMode.RELAXED);
  }

  /** Sets the calling thread's mode, and returns the one that it had. */
  @Call("cuThreadExchangeStreamCaptureMode")
  CaptureMode exchangeCaptureMode(CaptureMode mode);

  /** The capture that a stream takes part in. */
  @Call(value = "cuStreamGetCaptureInfo", cuda = UNKNOWN)
  CaptureInfo captureInfo(long stream);

  /** Whether a stream records its work. */
  @Call(value = "cuStreamIsCapturing", cuda = UNKNOWN)
  boolean isCapturing(long stream);

  /**
   * Ends a capture on the stream that began it, which must have waited for the work of every other
   * stream in it, and returns the work as an executable graph.
   */
  @Call(value = "cuStreamEndCapture", cuda = OUT_OF_MEMORY)
  @Acquires(Resource.GRAPH)
  long endCapture(long stream);

  /** Enqueues a graph's work, after its earlier replays. Its branches may run side by side. */
  @Call(value = "cuGraphLaunch", cuda = UNKNOWN)
  void replay(long graph, long stream);

  /** Destroys a graph at once. Its enqueued replays still run. */
  @Call(value = "cuGraphExecDestroy", cuda = UNKNOWN)
  @Releases(Resource.GRAPH)
  void destroyGraph(long graph);
}
