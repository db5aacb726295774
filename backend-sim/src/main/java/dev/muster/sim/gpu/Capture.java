package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Streams;
import dev.muster.sim.sched.SimThread;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The work that streams are recording for a graph, from one stream's begin to its end. */
final class Capture {
  /** One piece of recorded work. */
  static final class Node {
    final SimStream stream;
    final Function<SimStream, Work> work;
    final List<Node> after;
    final Throwable site;

    private Node(SimStream stream, Function<SimStream, Work> work, List<Node> after) {
      this.stream = stream;
      this.work = work;
      this.after = after;
      this.site = stream.context.driverState.client.callSite();
    }
  }

  final long id;

  /** What pools have allocated for the graph. */
  final List<PoolAllocation> allocations = new ArrayList<>();

  private final DriverState driverState;
  private final SimStream origin;
  private final Streams.CaptureMode mode;
  private final SimThread thread;
  private final List<Node> nodes = new ArrayList<>();

  /** The streams that take part, each with the nodes that its next work will follow. */
  private final Map<SimStream, List<Node>> frontiers = new LinkedHashMap<>();

  private boolean invalidated;
  private @Nullable PlatformException badNode;

  /** Begins a capture on the calling thread. */
  Capture(SimStream origin, Streams.CaptureMode mode) {
    this.driverState = origin.context.driverState;
    this.id = driverState.newHandle();
    this.origin = origin;
    this.mode = mode;
    this.thread = driverState.client.thread();
    driverState.captures.add(this);
    follow(origin, List.of());
  }

  boolean isInvalidated() {
    return invalidated;
  }

  boolean isActive() {
    return !invalidated && !frontiers.isEmpty();
  }

  boolean includes(Predicate<SimStream> test) {
    return frontiers.keySet().stream().anyMatch(test);
  }

  /** Whether it forbids a thread to make unsafe calls. */
  boolean restricts(SimThread caller) {
    if (mode == Streams.CaptureMode.RELAXED
        || caller.captureMode() == Streams.CaptureMode.RELAXED) {
      return false;
    }
    return caller == thread
        || (mode == Streams.CaptureMode.GLOBAL
            && caller.captureMode() == Streams.CaptureMode.GLOBAL);
  }

  void add(SimStream stream, Function<SimStream, Work> work) {
    nodes.add(new Node(stream, work, frontier(stream)));
    frontiers.put(stream, List.of(nodes.getLast()));
  }

  /** The nodes that a stream's next work would follow. */
  List<Node> frontier(SimStream stream) {
    requireValid();
    return frontiers.getOrDefault(stream, List.of());
  }

  /** Has a stream take part, if it does not yet, and has its next work follow more nodes. */
  void follow(SimStream stream, List<Node> more) {
    frontiers.put(
        stream, Stream.concat(frontier(stream).stream(), more.stream()).distinct().toList());
    stream.capture = this;
  }

  void invalidate() {
    invalidated = true;
  }

  /** Gives the failure of a call that invalidates it. */
  PlatformException fail(CudaError error) {
    invalidate();
    return driverState.client.fail(error);
  }

  /** Notes an error that the driver finds only when it makes the graph executable. */
  void failAtEnd(PlatformException error) {
    badNode = error;
  }

  void requireValid() {
    driverState.client.require(!invalidated, CudaError.STREAM_CAPTURE_INVALIDATED);
  }

  /** Ends it, and returns its nodes, each after those that it follows. */
  List<Node> end(SimStream stream) {
    if (stream != origin) {
      throw fail(CudaError.STREAM_CAPTURE_UNMATCHED);
    }
    boolean joined = isJoined();
    close();
    requireValid();
    driverState.client.require(
        mode == Streams.CaptureMode.RELAXED || driverState.client.thread() == thread,
        CudaError.STREAM_CAPTURE_WRONG_THREAD);
    driverState.client.require(joined, CudaError.STREAM_CAPTURE_UNJOINED);
    if (badNode != null) {
      throw badNode;
    }
    return nodes;
  }

  void streamDestroyed(SimStream stream) {
    if (stream == origin) {
      close();
    } else {
      frontiers.remove(stream);
    }
  }

  /** Whether the stream that began it has waited for all of its work. */
  private boolean isJoined() {
    Set<Node> awaited = new HashSet<>(frontiers.getOrDefault(origin, List.of()));
    for (Node node : nodes.reversed()) {
      if (!awaited.contains(node)) {
        return false;
      }
      awaited.addAll(node.after);
    }
    return true;
  }

  private void close() {
    frontiers.keySet().forEach(stream -> stream.capture = null);
    frontiers.clear();
    driverState.captures.remove(this);
  }
}
