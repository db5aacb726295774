package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.Resource;
import dev.muster.platform.Streams;
import dev.muster.sim.process.Account;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A stream, and the hardware queue that it was given. */
final class SimStream implements Owned {
  final SimContext context;
  final long handle;
  final boolean blocking;
  final int queue;

  /** Its latest work, done or not. */
  @Nullable Work last;

  /** The capture that it takes part in. */
  @Nullable Capture capture;

  private final Account.@Nullable Entry entry;

  /** A stream that was created. */
  SimStream(SimContext context, boolean blocking) {
    this.context = context;
    this.handle = context.driverState.newHandle();
    this.blocking = blocking;
    this.queue = context.queues.nextQueue();
    this.entry = context.driverState.client.acquire(Resource.STREAM, handle, 0, "");
  }

  /** A context's default stream. */
  SimStream(SimContext context) {
    this.context = context;
    this.handle = Streams.DEFAULT;
    this.blocking = true;
    this.queue = context.queues.anyQueue();
    this.entry = null;
  }

  /** The stream behind a handle; for the default stream, that of the current context. */
  static SimStream of(DriverState driverState, long handle) {
    // The driver's header also names the default stream CU_STREAM_LEGACY, which is 1.
    return handle == Streams.DEFAULT || handle == 1
        ? driverState.current().defaultStream
        : driverState.get(handle, SimStream.class, "stream");
  }

  /** Enqueues work, or records how to make it if the stream is capturing. */
  void submit(Function<SimStream, Work> work) {
    if (capture != null) {
      capture.add(this, work);
    } else {
      enqueue(work.apply(this));
    }
  }

  /** Enqueues work that a graph cannot hold. */
  Work enqueue(Work work) {
    context.queues.enqueue(work, context.driverState.client.callSite());
    return work;
  }

  /** Fails a call that gives work to a capture which has been invalidated. */
  void requireValidCapture() {
    if (capture != null) {
      capture.requireValid();
    }
  }

  /** Begins a call that a graph cannot hold, which invalidates the stream's capture. */
  SimStream refuseIfCapturing() {
    if (capture != null) {
      throw capture.fail(CudaError.STREAM_CAPTURE_UNSUPPORTED);
    }
    return this;
  }

  /** Fails any use of the default stream while a blocking stream captures, and invalidates that. */
  SimStream refuseIfImplicit() {
    if (isDefault()) {
      context.driverState.invalidate(this::dependsOn, CudaError.STREAM_CAPTURE_IMPLICIT);
    }
    return this;
  }

  /** Whether this is the default stream, and would wait for a stream of a capture. */
  boolean dependsOn(Capture other) {
    return isDefault() && other.includes(stream -> stream.blocking && stream.context == context);
  }

  /** Whether another stream's work keeps this one from being idle. */
  boolean includes(SimStream other) {
    return handle == other.handle || (isDefault() && other.blocking);
  }

  boolean isDefault() {
    return handle == Streams.DEFAULT;
  }

  String describe() {
    return (isDefault() ? "the default stream" : "stream 0x" + Long.toHexString(handle))
        + " of device "
        + context.ordinal;
  }

  @Override
  public Account.Entry entry() {
    return Objects.requireNonNull(entry);
  }

  @Override
  public void destroy() {
    if (capture != null) {
      capture.streamDestroyed(this);
    }
    context.driverState.withdraw(handle);
  }
}
