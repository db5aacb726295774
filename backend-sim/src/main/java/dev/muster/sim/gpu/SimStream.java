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
  final Context context;
  final long handle;
  final boolean blocking;
  final int queue;
  private final Account.@Nullable Entry entry;

  /** A stream that was created. */
  SimStream(Context context, boolean blocking) {
    this.context = context;
    this.handle = context.session.newHandle();
    this.blocking = blocking;
    this.queue = context.engine.nextQueue();
    this.entry = context.session.client.acquire(Resource.STREAM, handle, 0, "");
  }

  /** A context's default stream. */
  SimStream(Context context) {
    this.context = context;
    this.handle = Streams.DEFAULT;
    this.blocking = true;
    this.queue = 0;
    this.entry = null;
  }

  /** The stream behind a handle; for the default stream, that of the current context. */
  static SimStream of(Session session, long handle) {
    // The driver's header also names the default stream CU_STREAM_LEGACY, which is 1.
    return handle == Streams.DEFAULT || handle == 1
        ? new SimStream(session.current())
        : session.get(handle, SimStream.class, "stream");
  }

  /** Enqueues work, or records how to make it if the stream is capturing. */
  void submit(Function<SimStream, Work> work) {
    Capture capture = context.captures.get(handle);
    if (capture != null) {
      capture.add(work);
    } else {
      if (isDefault()) {
        refuseDuringCapture();
      }
      context.engine.enqueue(work.apply(this));
    }
  }

  /** Begins a call that would wait for captured work, which spoils the capture. */
  SimStream refuseDuringCapture() {
    for (Capture capture : context.captures.values()) {
      if (includes(capture.stream)) {
        throw capture.spoil(
            isDefault() ? CudaError.STREAM_CAPTURE_IMPLICIT : CudaError.STREAM_CAPTURE_UNSUPPORTED);
      }
    }
    return this;
  }

  /** Whether this stream's work waits for earlier work of another. */
  boolean follows(SimStream other) {
    return handle == other.handle
        || (blocking && other.blocking && (isDefault() || other.isDefault()));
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
    context.captures.remove(handle);
    context.session.withdraw(handle);
  }
}
