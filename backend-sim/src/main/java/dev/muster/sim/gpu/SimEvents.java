package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.Events;
import dev.muster.platform.internal.Cu;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import org.jspecify.annotations.Nullable;

/** Events. */
final class SimEvents implements Events {
  private final DriverState driverState;
  private final Client client;

  SimEvents(DriverState driverState) {
    this.driverState = driverState;
    this.client = driverState.client;
  }

  @Override
  public long create(boolean timed) {
    SimContext context = driverState.beginInContext(Cu.cuEventCreate);
    var event = new SimEvent(context, timed);
    driverState.publish(event.handle, event);
    context.own(event);
    return event.handle;
  }

  @Override
  public void destroy(long handle) {
    begin(Cu.cuEventDestroy, handle, Scheduler.ACTS);
    SimEvent event = SimEvent.of(driverState, handle);
    event.context.release(event);
    event.context.healthy();
  }

  @Override
  public void record(long handle, long streamHandle) {
    SimStream stream = driverState.beginOn(Cu.cuEventRecord, streamHandle, Scheduler.NEUTRAL);
    SimEvent event = eventFor(stream, handle);
    if (stream.capture == null) {
      stream.submit(event::recordOn);
    } else {
      event.captured = new SimEvent.Captured(stream.capture, stream.capture.frontier(stream));
    }
  }

  @Override
  public void recordExternal(long handle, long streamHandle) {
    SimStream stream = driverState.beginOn(Cu.cuEventRecordWithFlags, streamHandle, Scheduler.ACTS);
    SimEvent event = eventFor(stream, handle);
    client.require(stream.capture != null, CudaError.ILLEGAL_STATE);
    stream.submit(event::recordOn);
  }

  private SimEvent eventFor(SimStream stream, long handle) {
    SimEvent event = SimEvent.of(driverState, handle);
    client.require(stream.context == event.context, CudaError.INVALID_HANDLE);
    return event;
  }

  @Override
  public boolean isDone(long handle) {
    begin(Cu.cuEventQuery, handle, handle);
    Work work = workOf(handle);
    driverState.refuseIfRestricted();
    return work == null || (work.isDone() && learn(work));
  }

  @Override
  public void synchronize(long handle) {
    begin(Cu.cuEventSynchronize, handle, Scheduler.NEUTRAL);
    Work work = workOf(handle);
    driverState.refuseIfRestricted();
    if (work != null) {
      work.await(client.thread());
      learn(work);
      work.context.healthy();
    }
  }

  @Override
  public float elapsedMillis(long start, long end) {
    begin(Cu.cuEventElapsedTime, start == 0 ? 0 : end, end);
    SimEvent.of(driverState, start).context.healthy();
    boolean timed = SimEvent.of(driverState, start).timed && SimEvent.of(driverState, end).timed;
    client.require(timed, CudaError.INVALID_HANDLE);
    Work first = client.found(workOf(start), CudaError.INVALID_HANDLE);
    Work last = client.found(workOf(end), CudaError.INVALID_HANDLE);
    client.require(first.isDone() && last.isDone(), CudaError.NOT_READY);
    learn(first);
    learn(last);
    return (last.doneNanos() - first.doneNanos()) / 1e6f;
  }

  private void begin(Cu call, long event, long question) {
    driverState.beginUnlessZero(call, event, CudaError.INVALID_HANDLE, question);
  }

  private @Nullable Work workOf(long handle) {
    SimEvent event = SimEvent.of(driverState, handle);
    event.context.healthy();
    event.refuseIfCaptured();
    return event.recorded;
  }

  private boolean learn(Work done) {
    client.races().host().join(done.timeline());
    return true;
  }
}
