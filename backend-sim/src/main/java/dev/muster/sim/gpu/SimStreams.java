package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Streams;
import dev.muster.platform.internal.Cu;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Streams. */
final class SimStreams implements Streams {
  private static final int MOST_OPERATIONS = 255;

  private final DriverState driverState;
  private final Client client;

  SimStreams(DriverState driverState) {
    this.driverState = driverState;
    this.client = driverState.client;
  }

  @Override
  public long create(boolean blocking) {
    SimContext context = driverState.beginInContext(Cu.cuStreamCreate);
    var stream = new SimStream(context, blocking);
    driverState.publish(stream.handle, stream);
    context.own(stream);
    return stream.handle;
  }

  @Override
  public void destroy(long handle) {
    driverState.beginUnlessZero(Cu.cuStreamDestroy, handle, CudaError.INVALID_HANDLE);
    SimStream stream = driverState.get(handle, SimStream.class, "stream");
    stream.context.release(stream);
    stream.context.healthy();
  }

  @Override
  public boolean isIdle(long handle) {
    SimStream stream = driverState.beginOn(Cu.cuStreamQuery, handle, handle).refuseIfCapturing();
    driverState.refuseIfRestricted();
    return stream.context.queues.isIdle(stream);
  }

  @Override
  public void synchronize(long handle) {
    SimStream stream =
        driverState.beginOn(Cu.cuStreamSynchronize, handle, Scheduler.NEUTRAL).refuseIfCapturing();
    driverState.refuseIfRestricted();
    stream.context.queues.synchronize(stream);
    stream.context.healthy();
  }

  @Override
  public void waitEvent(long handle, long eventHandle) {
    SimStream stream = begin(Cu.cuStreamWaitEvent, handle);
    SimEvent event = awaitable(stream, eventHandle);
    Capture own = stream.capture;
    if (event.captured instanceof SimEvent.Captured(Capture capture, List<Capture.Node> nodes)) {

      if (stream.isDefault()) {
        throw capture.fail(CudaError.STREAM_CAPTURE_IMPLICIT);
      } else if (own != null && own != capture) {
        capture.invalidate();
        throw own.fail(CudaError.STREAM_CAPTURE_MERGE);
      }
      capture.follow(stream, nodes);
    } else if (own == null) {
      stream.submit(event::waitOn);
    } else if (event.recorded != null) {
      throw own.fail(CudaError.STREAM_CAPTURE_ISOLATION);
    }
  }

  @Override
  public void waitEventExternal(long handle, long eventHandle) {
    SimStream stream = begin(Cu.cuStreamWaitEvent, handle);
    SimEvent event = awaitable(stream, eventHandle);
    client.require(stream.capture != null, CudaError.ILLEGAL_STATE);
    stream.submit(event::waitOn);
  }

  /** A wait that fails on a capturing stream invalidates its capture. */
  private SimEvent awaitable(SimStream stream, long handle) {
    try {
      stream.requireValidCapture();
      SimEvent event = SimEvent.of(driverState, handle);
      client.require(
          event.captured == null || event.captured.capture().isActive(), CudaError.INVALID_VALUE);
      return event;
    } catch (PlatformException e) {
      if (stream.capture != null) {
        stream.capture.invalidate();
      }
      throw e;
    }
  }

  @Override
  public void launchHostFunction(long handle, Runnable function) {
    begin(Cu.cuLaunchHostFunc, handle).submit(on -> new HostFunction(on, function));
    client.thread().published();
  }

  @Override
  public void waitUntilNonZero(long handle, List<Long> words) {
    List<Long> copy = List.copyOf(words);
    SimStream stream = beginBatch(handle, copy);
    if (!copy.isEmpty()) {
      stream.submit(on -> new WordWait(on, copy, 1));
    }
  }

  @Override
  public void waitUntilAtLeast(long handle, long word, long value) {
    beginBatch(handle, List.of(word)).submit(on -> new WordWait(on, List.of(word), value));
  }

  private SimStream beginBatch(long handle, List<Long> words) {
    SimStream stream = begin(Cu.cuStreamBatchMemOp, handle);
    SimContext context = stream.context;
    client.require(
        context.device.supports(DeviceAttribute.CAN_USE_64_BIT_STREAM_MEM_OPS),
        CudaError.NOT_SUPPORTED);
    client.require(words.size() <= MOST_OPERATIONS, CudaError.INVALID_VALUE);
    try {
      words.forEach(word -> context.bus.word(word, 8));
    } catch (BadAccess e) {
      throw driverState.refuse(e);
    }
    return stream;
  }

  @Override
  public void synchronizeAll() {
    SimContext context = driverState.beginInContext(Cu.cuCtxSynchronize);

    driverState.invalidate(
        capture -> capture.includes(stream -> stream.context == context),
        CudaError.STREAM_CAPTURE_UNSUPPORTED);
    context.queues.synchronize();
    context.healthy();
  }

  @Override
  public void beginCapture(long handle, CaptureMode mode) {
    SimStream stream = begin(Cu.cuStreamBeginCapture, handle);
    client.require(!stream.isDefault(), CudaError.STREAM_CAPTURE_UNSUPPORTED);
    client.require(stream.capture == null, CudaError.ILLEGAL_STATE);
    stream.capture = new Capture(stream, mode);
  }

  @Override
  public CaptureMode exchangeCaptureMode(CaptureMode mode) {
    SimThread thread = driverState.begin(Cu.cuThreadExchangeStreamCaptureMode, Scheduler.PRIVATE);
    CaptureMode old = thread.captureMode();
    thread.setCaptureMode(mode);
    return old;
  }

  @Override
  public boolean isCapturing(long handle) {
    return captureOf(Cu.cuStreamIsCapturing, handle) != null;
  }

  @Override
  public CaptureInfo captureInfo(long handle) {
    Capture capture = captureOf(Cu.cuStreamGetCaptureInfo, handle);
    if (capture == null) {
      return new CaptureInfo(CaptureStatus.NONE, 0);
    }
    return capture.isInvalidated()
        ? new CaptureInfo(CaptureStatus.INVALIDATED, 0)
        : new CaptureInfo(CaptureStatus.ACTIVE, capture.id);
  }

  private @Nullable Capture captureOf(Cu call, long handle) {
    driverState.begin(call, handle);
    SimStream stream = SimStream.of(driverState, handle);
    stream.context.healthy();
    for (Capture capture : driverState.captures) {
      client.require(!stream.dependsOn(capture), CudaError.STREAM_CAPTURE_IMPLICIT);
    }
    return stream.capture;
  }

  @Override
  public long endCapture(long handle) {
    SimStream stream = begin(Cu.cuStreamEndCapture, handle);
    Capture capture = client.found(stream.capture, CudaError.ILLEGAL_STATE);
    var graph = new Graph(stream.context, capture.end(stream), capture.allocations);
    driverState.publish(graph.handle, graph);
    stream.context.own(graph);
    return graph.handle;
  }

  @Override
  public void replay(long graphHandle, long handle) {
    SimStream stream = begin(Cu.cuGraphLaunch, handle).refuseIfCapturing();
    Graph graph = driverState.get(graphHandle, Graph.class, "graph", CudaError.INVALID_VALUE);
    client.require(graph.context == stream.context.healthy(), CudaError.INVALID_VALUE);
    graph.replay(stream);
  }

  @Override
  public void destroyGraph(long handle) {
    driverState.begin(Cu.cuGraphExecDestroy);
    Graph graph = driverState.get(handle, Graph.class, "graph", CudaError.INVALID_VALUE);
    graph.context.release(graph);
    graph.context.healthy();
  }

  private SimStream begin(Cu call, long handle) {
    return driverState.beginOn(call, handle, Scheduler.ACTS);
  }
}
