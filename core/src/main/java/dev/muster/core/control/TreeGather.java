package dev.muster.core.control;

import dev.muster.core.context.FailureState;
import dev.muster.core.context.JoinContext;
import dev.muster.core.diagnosis.Mismatches;
import dev.muster.core.support.Guard;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.core.wire.Message;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** All-gathers over the tree: values are joined on the way up, and the whole is sent down. */
final class TreeGather {
  private final JoinContext context;
  private final PeerConnections connections;
  private final OptionalInt parent;
  private final List<Integer> children;

  // Only the control task uses these.
  private final Map<Integer, Message.Value> fromChildren = new TreeMap<>();
  private Message.@Nullable Value own;
  private Message.@Nullable Value whole;
  private boolean sentUp;

  // The failure's guard protects these.
  private int awaited = Activity.NOBODY;
  private byte @Nullable [] result;

  TreeGather(
      JoinContext context,
      PeerConnections connections,
      OptionalInt parent,
      List<Integer> children) {
    this.context = context;
    this.connections = connections;
    this.parent = parent;
    this.children = children;
  }

  /** Fails the job unless two ranks' values are for the same call. */
  static void compare(
      FailureState failure, int rank, Message.Value value, int other, Message.Value otherValue) {
    Mismatches.ofFields(failure.step(), rank, fields(value), other, fields(otherValue))
        .ifPresent(failure::fail);
  }

  /**
   * Waits, on the calling thread, for a value from every rank. They are unpacked when asked for.
   */
  Supplier<List<byte[]>> gather(
      ControlLoop loop, Waits waits, long collective, String purpose, byte[] value) {
    // An empty value has no entry, so a barrier costs the same at any size.
    byte[] entry =
        value.length == 0
            ? value
            : new WireWriter().putInt(context.rank()).putBytes(value).toBytes();
    Guard guard = context.failure().guard();
    guard.change(
        () -> {
          result = null;
          awaited = Activity.DEVICE;
        });
    loop.submit(() -> own = new Message.Value(true, collective, purpose, entry, Sockets.NONE));
    waits.forGuarded(() -> result != null ? Activity.NOBODY : awaited);
    byte[] entries = Objects.requireNonNull(result);
    return () -> unpack(entries);
  }

  void receive(int from, Message.Value value) {
    if (children.contains(from)) {
      fromChildren.put(from, value);
    } else {
      sendDown(value);
    }
  }

  /** Takes the gather as far as it can go. */
  void doWork() {
    Message.Value posted = own;
    if (posted == null) {
      return;
    } else if (!sentUp && fromChildren.size() == children.size()) {
      sendUp(posted);
    }
    // The rank may close as soon as it has the result, so its children must have theirs first.
    Message.Value all = whole;
    int next = all == null ? parent.orElse(Activity.DEVICE) : Activity.NOBODY;
    for (int child : children.reversed()) {
      boolean behind =
          all == null
              ? !sentUp && !fromChildren.containsKey(child)
              : connections.to(child).filter(PeerConnection::hasUnsent).isPresent();
      next = behind ? child : next;
    }
    int waitingFor = next;
    if (all != null && waitingFor == Activity.NOBODY) {
      own = null;
      whole = null;
      sentUp = false;
      context.failure().guard().change(() -> result = all.bytes());
    } else {
      context.failure().guard().change(() -> awaited = waitingFor);
    }
  }

  private void sendUp(Message.Value posted) {
    int bytes = posted.bytes().length;
    for (Message.Value value : fromChildren.values()) {
      bytes += value.bytes().length;
    }
    ByteBuffer joined = ByteBuffer.allocate(bytes).put(posted.bytes());
    fromChildren.forEach(
        (child, value) -> {
          compare(context.failure(), context.rank(), posted, child, value);
          joined.put(value.bytes());
        });
    fromChildren.clear();
    sentUp = true;
    Message.Value up =
        new Message.Value(
            true, posted.collective(), posted.purpose(), joined.array(), Sockets.NONE);
    if (!context.failure().hasFailed()) {
      parent.ifPresentOrElse(rank -> connections.send(rank, up), () -> sendDown(up));
    }
  }

  private void sendDown(Message.Value all) {
    whole = all;
    connections.sendToAll(children, all);
  }

  private List<byte[]> unpack(byte[] entries) {
    byte[][] values = new byte[context.size()][];
    Arrays.fill(values, new byte[0]);
    for (WireReader in = new WireReader(entries); in.hasMore(); ) {
      values[in.getInt()] = in.getBytes();
    }
    return Arrays.asList(values);
  }

  private static List<String> fields(Message.Value value) {
    return List.of("call", value.purpose(), "number", String.valueOf(value.collective()));
  }
}
