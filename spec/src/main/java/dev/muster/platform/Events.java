package dev.muster.platform;

import static dev.muster.platform.CudaError.OUT_OF_MEMORY;
import static dev.muster.platform.CudaError.UNKNOWN;

/**
 * CUDA events. An event stands for the work that a stream held when the event was last recorded.
 * One that was never recorded stands for no work, and so is done.
 *
 * <p>An event that is recorded on a capturing stream stands for captured work. It can only be given
 * to {@link Streams#waitEvent} during that capture, until it is recorded again.
 */
public interface Events {
  /** Creates an event in the current context. Only a {@code timed} one notes when it was done. */
  @Call(value = "cuEventCreate", cuda = OUT_OF_MEMORY)
  @Acquires(Resource.EVENT)
  long create(boolean timed);

  /** Destroys an event at once. Streams that wait for its work go on waiting. */
  @Call(value = "cuEventDestroy", cuda = UNKNOWN)
  @Releases(Resource.EVENT)
  void destroy(long event);

  /** Makes the event stand for the work that a stream of its own context holds now. */
  @Call(value = "cuEventRecord", cuda = UNKNOWN)
  void record(long event, long stream);

  /**
   * On a capturing stream, has each replay of the graph record the event, so that work outside the
   * graph can wait for it.
   */
  @Call(value = "cuEventRecordWithFlags", cuda = UNKNOWN)
  void recordExternal(long event, long stream);

  /** Whether the event's work is done. */
  @Call(value = "cuEventQuery", cuda = UNKNOWN)
  boolean isDone(long event);

  /** Waits for the event's work, with no deadline and deaf to interrupts. */
  @Call(value = "cuEventSynchronize", cuda = UNKNOWN)
  void synchronize(long event);

  /** The milliseconds from one timed event to another. Both must have been recorded and be done. */
  @Call(value = "cuEventElapsedTime", cuda = UNKNOWN)
  float elapsedMillis(long start, long end);
}
