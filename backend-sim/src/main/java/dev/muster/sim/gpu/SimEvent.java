package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.Resource;
import dev.muster.sim.process.Account;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An event. It stands for work on a stream, for nodes of a capture, or for nothing yet. */
final class SimEvent implements Owned {
  /** The nodes that a capturing stream had when the event was recorded on it. */
  record Captured(Capture capture, List<Capture.Node> nodes) {}

  final SimContext context;
  final long handle;
  final boolean timed;

  @Nullable Work recorded;
  @Nullable Captured captured;

  private final Account.Entry entry;

  SimEvent(SimContext context, boolean timed) {
    this.context = context;
    this.handle = context.driverState.newHandle();
    this.timed = timed;
    this.entry = context.driverState.client.acquire(Resource.EVENT, handle, 0, "");
  }

  static SimEvent of(DriverState driverState, long handle) {
    return driverState.get(handle, SimEvent.class, "event");
  }

  /** Makes the work that records it on a stream. */
  Work recordOn(SimStream stream) {
    captured = null;
    recorded = Work.marker(stream, "the record of event 0x" + Long.toHexString(handle));
    return recorded;
  }

  /** Makes the work by which a stream waits for it. */
  Work waitOn(SimStream stream) {
    return Work.marker(stream, "a wait for event 0x" + Long.toHexString(handle)).runAfter(recorded);
  }

  /** Begins a call that looks at its work, which captured work cannot answer. */
  void refuseIfCaptured() {
    if (captured != null) {
      context.driverState.client.require(captured.capture.isActive(), CudaError.INVALID_VALUE);
      throw captured.capture.fail(CudaError.CAPTURED_EVENT);
    }
  }

  @Override
  public Account.Entry entry() {
    return entry;
  }

  @Override
  public void destroy() {
    context.driverState.withdraw(handle);
  }
}
