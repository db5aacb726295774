package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Streams;
import dev.muster.platform.internal.Cu;
import dev.muster.standin.client.Pointer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Stream capture, and the graphs that it makes. Graphs cannot be built node by node. */
final class GraphCalls extends Calls {
  private static final int MOVE = 1;

  /** The simulator has one object for a graph and all its executable copies. */
  private static final class Graph {
    final long handle;
    final List<UserObject> objects = new ArrayList<>();
    long executable;
    int references = 1;

    /** Only where there are objects: an event that follows the last replay. */
    long replayed;

    Graph(long handle) {
      this.handle = handle;
    }
  }

  private static final class UserObject {
    final long destructor;
    final long data;
    int references;

    UserObject(long destructor, long data, int references) {
      this.destructor = destructor;
      this.data = data;
      this.references = references;
    }
  }

  private static final class Graphs {
    final Map<Long, Graph> byCapture = new HashMap<>();
    final Map<Long, Graph> recorded = new HashMap<>();
    final Map<Long, Graph> executable = new HashMap<>();
    final Map<Long, UserObject> objects = new HashMap<>();
  }

  private final Graphs known = process.part(Graphs.class, Graphs::new);

  GraphCalls(Caller caller) {
    super(caller);
  }

  @Also("cudaStreamBeginCapture")
  public void cuStreamBeginCapture_v2(long stream, int mode) {
    streams().beginCapture(stream(stream), mode(mode));
  }

  @Also("cudaThreadExchangeStreamCaptureMode")
  public void cuThreadExchangeStreamCaptureMode(IntOut mode) {
    mode.set(number(streams().exchangeCaptureMode(mode(mode.pointer().getInt()))));
  }

  @Also("cudaStreamIsCapturing")
  public void cuStreamIsCapturing(long stream, IntOut status) {
    status.set(number(streams().captureInfo(stream(stream)).status()));
  }

  @Also({"cudaStreamGetCaptureInfo_11", "cudaStreamGetCaptureInfo_12"})
  public void cuStreamGetCaptureInfo(long stream, IntOut status, Pointer id) {
    Pointer none = process.client.memory().at(0);
    cuStreamGetCaptureInfo_v2(stream, status, id, none, none, none);
  }

  @Also("cudaStreamGetCaptureInfo_v2")
  public void cuStreamGetCaptureInfo_v2(
      long stream, IntOut status, Pointer id, Pointer graph, Pointer nodes, Pointer count) {
    Streams.CaptureInfo info = streams().captureInfo(stream(stream));
    status.set(number(info.status()));
    if (info.status() == Streams.CaptureStatus.ACTIVE) {
      id.offerLong(info.id());
      graph.offerLong(graphOf(info.id()).handle);
      nodes.offerLong(0);
      count.offerLong(0);
    }
  }

  @Also({"cudaStreamGetCaptureInfo_v3", "cudaStreamGetCaptureInfo"})
  public void cuStreamGetCaptureInfo_v3(
      long stream,
      IntOut status,
      Pointer id,
      Pointer graph,
      Pointer nodes,
      Pointer edges,
      Pointer count) {
    cuStreamGetCaptureInfo_v2(stream, status, id, graph, nodes, count);
    edges.offerLong(0);
  }

  @Also("cudaStreamEndCapture")
  public void cuStreamEndCapture(long handle, LongOut made) {
    long stream = stream(handle);
    made.set(0);
    long capture = stream == Streams.DEFAULT ? 0 : streams().captureInfo(stream).id();
    long executable = streams().endCapture(stream);
    synchronized (known) {
      Graph graph = graphOf(capture);
      known.byCapture.remove(capture);
      graph.executable = executable;
      made.set(graph.handle);
    }
  }

  @Also({"cudaGraphInstantiateWithFlags", "cudaGraphInstantiate"})
  public void cuGraphInstantiateWithFlags(LongOut executable, long handle, long flags) {
    synchronized (known) {
      Graph graph = found(known.recorded.get(handle), CudaError.INVALID_VALUE);
      require(graph.executable != 0);
      long copy = process.newHandle();
      known.executable.put(copy, graph);
      graph.references++;
      executable.set(copy);
    }
  }

  @Also({"cuGraphInstantiate_v2", "cudaGraphInstantiate_11"})
  public void cuGraphInstantiate(
      LongOut executable, long graph, Pointer node, Pointer log, long room) {
    cuGraphInstantiateWithFlags(executable, graph, 0);
  }

  @Also("cudaGraphLaunch")
  public void cuGraphLaunch(long executable, long handle) {
    long stream = stream(handle);
    synchronized (known) {
      Graph graph = known.executable.get(executable);
      streams().replay(graph == null ? executable : graph.executable, stream);
      if (graph != null && !graph.objects.isEmpty()) {
        if (graph.replayed == 0) {
          graph.replayed = caller.internally(() -> platform().events().create(false));
        }
        platform().events().record(graph.replayed, stream);
      }
    }
  }

  @Also("cudaGraphDestroy")
  @Like(Cu.cuGraphExecDestroy)
  public void cuGraphDestroy(long graph) {
    release(known.recorded, graph);
  }

  @Also("cudaGraphExecDestroy")
  public void cuGraphExecDestroy(long executable) {
    release(known.executable, executable);
  }

  @Also("cudaUserObjectCreate")
  public void cuUserObjectCreate(
      LongOut object, long data, long destructor, int references, int flags) {
    require(destructor != 0 && references > 0);
    long handle = process.newHandle();
    synchronized (known) {
      known.objects.put(handle, new UserObject(destructor, data, references));
    }
    object.set(handle);
  }

  @Also("cudaUserObjectRelease")
  public void cuUserObjectRelease(long handle, int count) {
    synchronized (known) {
      release(
          Collections.nCopies(count, found(known.objects.get(handle), CudaError.INVALID_VALUE)), 0);
    }
  }

  @Also("cudaGraphRetainUserObject")
  public void cuGraphRetainUserObject(long graph, long handle, int count, int flags) {
    require(count > 0);
    synchronized (known) {
      UserObject object = found(known.objects.get(handle), CudaError.INVALID_VALUE);
      found(known.recorded.get(graph), CudaError.INVALID_VALUE)
          .objects
          .addAll(Collections.nCopies(count, object));
      object.references += flags == MOVE ? 0 : count;
    }
  }

  private void release(Map<Long, Graph> handles, long handle) {
    synchronized (known) {
      Graph graph = handles.remove(handle);
      if (graph == null) {
        // The simulator knows the error, and whether the use is undefined.
        streams().destroyGraph(handle);
      } else if (--graph.references == 0) {
        release(graph.objects, graph.replayed);
        streams().destroyGraph(graph.executable);
      }
    }
  }

  /** Drops a reference for each element. Destructors run apart, once an event's work is done. */
  private void release(List<UserObject> objects, long event) {
    List<UserObject> unused = new ArrayList<>();
    for (UserObject object : objects) {
      if (--object.references == 0) {
        unused.add(object);
        known.objects.values().remove(object);
      }
    }
    if (!unused.isEmpty()) {
      process.driver().process().start("the destructors of a graph", () -> destroy(unused, event));
    }
  }

  private void destroy(List<UserObject> objects, long event) {
    try {
      if (event != 0) {
        streams().exchangeCaptureMode(Streams.CaptureMode.RELAXED);
        platform().events().synchronize(event);
        platform().events().destroy(event);
      }
    } catch (PlatformException _) {
      // The context has failed, and so runs nothing more.
    }
    objects.forEach(object -> process.callbacks().call(object.destructor, object.data));
  }

  private Graph graphOf(long capture) {
    synchronized (known) {
      Graph graph = known.byCapture.computeIfAbsent(capture, _ -> new Graph(process.newHandle()));
      known.recorded.put(graph.handle, graph);
      return graph;
    }
  }

  private static Streams.CaptureMode mode(int number) {
    return Stream.of(Streams.CaptureMode.values())
        .filter(mode -> number(mode) == number)
        .findAny()
        .orElseThrow(() -> new Refused(CudaError.INVALID_VALUE));
  }
}
