package dev.muster.core.network;

import dev.muster.core.context.JoinContext;
import dev.muster.core.control.ControlLoop;
import dev.muster.core.device.Processor;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.core.wire.Message;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import dev.muster.platform.Plugin;
import dev.muster.platform.Port;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Makes a rank's connections on one of a network's devices. Handles travel by the control loop. */
final class NetDevice {
  /**
   * A connection that is under way.
   *
   * @param owner closes it
   */
  record Connecting(Handshake handshake, Owner.Part listening, Owner owner) {
    /** The comm, once it is made. */
    OptionalLong poll() {
      OptionalLong comm = handshake.poll();
      comm.ifPresent(_ -> listening.close());
      return comm;
    }
  }

  private final JoinContext context;
  private final Processor processor;
  private final ControlLoop loop;
  private final NetPlugin net;
  private final int index;
  private final NetResources resources;
  private final Map<Lane.Id, byte[]> handles = new ConcurrentHashMap<>();

  NetDevice(
      JoinContext context,
      Processor processor,
      ControlLoop loop,
      NetPlugin net,
      int index,
      NetResources resources) {
    this.context = context;
    this.processor = processor;
    this.loop = loop;
    this.net = net;
    this.index = index;
    this.resources = resources;
    loop.onNote(
        Message.Topic.NETWORK,
        (peer, bytes) -> {
          WireReader in = new WireReader(bytes);
          handles.put(
              new Lane.Id(peer, in.getEnum(Port.Fifo.values()), in.getInt(), true), in.getBytes());
        });
  }

  NetPlugin net() {
    return net;
  }

  Platform platform() {
    return context.platform();
  }

  /**
   * Begins a lane's connection. The receiver listens, so a sender can begin only once it has heard.
   *
   * @param handle room for one, in host memory
   */
  @Nullable Connecting begin(Lane.Id lane, long handle) {
    byte[] theirs = handles.remove(lane);
    if (lane.outgoing() && theirs == null) {
      return null;
    }
    MemorySegment bytes = platform().memory().view(handle, Plugin.HANDLE_BYTES);
    Owner owner = resources.held.part().owner();
    Owner.Part listening = resources.listeners.part();
    if (theirs != null) {
      bytes.copyFrom(MemorySegment.ofArray(theirs));
      return new Connecting(connect(handle, owner), listening, owner);
    }
    Handshake accepting = accept(handle, listening.owner(), owner);
    WireWriter note = new WireWriter().putEnum(lane.fifo()).putInt(lane.block());
    loop.send(
        lane.peer(),
        Message.Topic.NETWORK,
        note.putBytes(bytes.toArray(ValueLayout.JAVA_BYTE)).toBytes());
    return new Connecting(accepting, listening, owner);
  }

  /** Registers host memory until {@code owner} unwinds. */
  static long register(Plugin plugin, long comm, long address, long bytes, Owner owner) {
    long registration = plugin.register(comm, address, bytes, Plugin.HOST);
    owner.push(() -> plugin.deregister(registration, comm));
    return registration;
  }

  private Handshake connect(long handle, Owner owner) {
    Handshake connecting = new Handshake(context, processor, net, () -> net.connect(index, handle));
    owner.push(
        () -> {
          if (!net.cancelConnect(handle)) {
            connecting.finish();
          }
          connecting.comm().ifPresent(net::closeSend);
        });
    return connecting;
  }

  /** {@code listening} owns the listener, and unwinds before {@code owner}. */
  private Handshake accept(long handle, Owner listening, Owner owner) {
    long listener = net.listen(index, handle);
    listening.push(() -> net.closeListen(listener));
    Handshake accepting = new Handshake(context, processor, net, () -> net.accept(listener));
    owner.push(() -> accepting.comm().ifPresent(net::closeReceive));
    listening.push(
        () -> {
          try {
            if (accepting.isBlocked()) {
              // Nothing but a caller ends an accept that blocks.
              var _ = connect(handle, owner);
            }
          } finally {
            accepting.stop();
          }
        });
    return accepting;
  }
}
