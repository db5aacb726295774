package dev.muster.core.network;

import dev.muster.core.context.Context;
import dev.muster.core.control.Activity;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Segments;
import dev.muster.core.plan.Fifos;
import dev.muster.core.support.Deadline;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Takes a node's lowest rank into CollNet, on a thread of its own, since a connect may never end.
 */
final class CollNetJoin {
  private final RankResources resources;
  private final Context context;
  private final CollNetPlugin collNet;
  private final int device;
  private final Duration limit;
  private final ProxyThread thread;
  private final PeerMemory memory;
  private final long[] handles;
  private final int place;
  private long listener;
  private @Nullable CollNetLane lane;

  /** Each step may take as long as {@code limit}. */
  CollNetJoin(
      RankResources resources, Choice.CollNet choice, int device, Fifos fifos, Duration limit) {
    this.resources = resources;
    this.context = resources.context();
    this.collNet = choice.plugin();
    this.device = device;
    this.limit = limit;
    this.thread =
        new ProxyThread(context.join(), resources.processor(), "collnet", resources.imports());
    this.memory =
        new PeerMemory(
            context.platform(),
            resources.processor(),
            context.rank(),
            new Fifos(1, fifos.slots(), fifos.slotBytes()),
            Optional.empty(),
            thread.memory);
    this.place = context.table().nodeOf(context.rank());
    int nodes = context.table().nodes();
    long first =
        Segments.mapPrivate(context.platform(), (long) nodes * Plugin.HANDLE_BYTES, thread.memory);
    this.handles =
        LongStream.range(0, nodes).map(node -> first + node * Plugin.HANDLE_BYTES).toArray();
  }

  /** This rank's handle, or no bytes if it cannot listen. */
  byte[] listen() {
    boolean listens =
        succeeds(
            () -> {
              long made = collNet.listen(device, handles[place]);
              thread.resources.held.push(() -> collNet.closeListen(made));
              listener = made;
            });
    return listens ? handle(place).toArray(ValueLayout.JAVA_BYTE) : new byte[0];
  }

  /** Says whether it has joined the nodes with these handles. */
  boolean connect(List<byte[]> all) {
    for (int node = 0; node < handles.length; node++) {
      handle(node).copyFrom(MemorySegment.ofArray(all.get(node)));
    }
    return succeeds(
        () ->
            lane =
                new CollNetLane(
                    context.platform().words(),
                    collNet,
                    handles,
                    place,
                    listener,
                    memory,
                    thread.resources.held));
  }

  /** Starts to forward, and gives the memory through which the rank's kernels reach CollNet. */
  PeerMemory serve(Forwarder forwarder, Activity activity) {
    forwarder.add(Objects.requireNonNull(lane));
    thread.serve(forwarder, context, activity);
    return memory;
  }

  private boolean succeeds(Runnable work) {
    Deadline deadline = context.after(limit);
    PluginLog log = Selection.PerProcess.of(context.platform()).log();
    try {
      thread.call(
          ready -> resources.waits().until(() -> ready.getAsBoolean() || deadline.hasPassed()),
          work);
      return thread.isIdle();
    } catch (PlatformException e) {
      context.log().always("CollNet has failed: " + e.getMessage() + ": " + log.takeWarning());
      return false;
    }
  }

  private MemorySegment handle(int node) {
    return context.platform().memory().view(handles[node], Plugin.HANDLE_BYTES);
  }
}
