package dev.muster.core.executor;

import dev.muster.core.context.Context;
import dev.muster.core.control.Activity;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.device.LaunchGate;
import dev.muster.core.link.RankResources;
import dev.muster.core.plan.LaunchPolicy;
import dev.muster.core.support.Owner;
import dev.muster.platform.Events;
import dev.muster.platform.StepList;
import dev.muster.platform.Streams;
import java.util.List;

/**
 * Enqueues a rank's kernels, one after another whatever their streams, since they share its FIFOs.
 * Each kernel ends by writing its ticket to the control block, so this knows what is still running
 * without asking a stream that may be gone. Kernels in a graph have none: nobody counts its
 * replays.
 */
final class Launches implements LaunchGate.Launcher {
  /** A launch into a full queue blocks in the driver, beyond the reach of any deadline. */
  private static final int MAX_ENQUEUED = 400;

  private final Context context;
  private final Activity activity;
  private final GpuProcessor gpu;
  private final Streams streams;
  private final Events events;
  private final Owner owner;
  private final long doneOnDevice;
  private final StreamHold hold;

  /** Driver 580 can stall for good where threads of a context first launch graphs that wait. */
  private final boolean graphsMayWait;

  private volatile boolean launching;
  private long finished;
  private long lastStream;

  // Orders graphs with each other and with plain launches, from the first capture on.
  private long serialEvent;

  // Orders the streams of one capture.
  private long forkEvent;
  private long lastCapture;

  Launches(RankResources resources, Activity activity, long kernelWords, StreamHold hold) {
    this.context = resources.context();
    this.activity = activity;
    this.gpu = (GpuProcessor) resources.processor();
    this.streams = context.platform().streams();
    this.events = context.platform().events();
    this.owner = resources.imports();
    this.doneOnDevice = kernelWords + StepList.DONE;
    this.hold = hold;
    this.graphsMayWait =
        resources.plan().launchPolicy(context.localRank()) != LaunchPolicy.SHARED_CONTEXT;
  }

  @Override
  public GpuProcessor gpu() {
    return gpu;
  }

  @Override
  public boolean isBusy() {
    // Another rank may ask as this one closes, and only the hold knows if the ticket is still
    // mapped.
    return launching || hold.ended() < activity.issued();
  }

  @Override
  public boolean isHolding() {
    return hold.isHolding();
  }

  @Override
  public boolean hasCaptured() {
    return activity.hasCaptured();
  }

  boolean hasEnded() {
    return activity.finished(context) >= activity.issued();
  }

  /** Whether every replay that has been launched so far is past this rank's kernels. */
  boolean haveGraphsEnded() {
    return gpu.call(() -> events.isDone(serialEvent));
  }

  /** The last ticket that this thread has seen written. */
  long finished() {
    return finished;
  }

  boolean hasFinished(long ticket) {
    if (finished < ticket) {
      finished = activity.finished(context);
    }
    return finished >= ticket;
  }

  /** The id of the capture that a stream takes part in, or 0. */
  long captureOf(long stream) {
    if (stream == Streams.DEFAULT) {
      return 0;
    }
    long previous = gpu.enter();
    try {
      // A capture that has been spoilt has no id, and the launch will say what is wrong.
      return streams.isCapturing(stream) ? Math.max(1, streams.captureInfo(stream).id()) : 0;
    } finally {
      gpu.exit(previous);
    }
  }

  /** Enqueues a list, unless the host must wait first. The stream waits for {@code doorbells}. */
  boolean tryLaunch(StepList list, long stream, long capture, List<Long> doorbells) {
    long issued = activity.issued();
    boolean afterOthers =
        (capture != 0 ? capture != lastCapture : stream != lastStream) && !hasFinished(issued);
    boolean streamMayWait = gpu.identity().streamWaits() && (capture == 0 || graphsMayWait);
    if ((afterOthers && !streamMayWait) || (capture == 0 && !hasFinished(issued - MAX_ENQUEUED))) {
      return false;
    } else if (capture != 0 && serialEvent == 0) {
      forkEvent = gpu.acquireHandle(owner, () -> events.create(false), events::destroy);
      serialEvent = gpu.acquireHandle(owner, () -> events.create(false), events::destroy);
    }
    launching = true;
    try {
      if (gpu.gate().isShut()) {
        return false;
      }
      long previous = gpu.enter();
      try {
        if (afterOthers) {
          streams.waitUntilAtLeast(stream, doneOnDevice, issued);
        }
        launch(list, stream, capture, doorbells);
      } finally {
        gpu.exit(previous);
      }
      return true;
    } finally {
      launching = false;
    }
  }

  private void launch(StepList list, long stream, long capture, List<Long> doorbells) {
    if (capture == 0 && serialEvent != 0) {
      streams.waitEvent(stream, serialEvent);
    } else if (capture != 0 && capture != lastCapture) {
      streams.waitEventExternal(stream, serialEvent);
    } else if (capture != 0) {
      streams.waitEvent(stream, forkEvent);
    }
    if (!doorbells.isEmpty()) {
      streams.waitUntilNonZero(stream, doorbells);
    }
    long ticket = capture == 0 ? activity.issued() + 1 : 0;
    gpu.launch(list, stream, ticket);
    activity.launched(ticket, list.blocks());
    if (capture != 0) {
      lastCapture = capture;
      events.recordExternal(serialEvent, stream);
      events.record(forkEvent, stream);
    } else {
      lastStream = stream;
      if (serialEvent != 0) {
        events.record(serialEvent, stream);
      }
    }
  }
}
