package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Resource;
import dev.muster.platform.Streams;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Streams. */
final class SimStreams implements Streams {
  private static final int MOST_OPERATIONS = 255;

  private record Graph(
      Context context, long handle, List<Function<SimStream, Work>> work, Account.Entry entry)
      implements Owned {
    @Override
    public void destroy() {
      context.session.withdraw(handle);
    }
  }

  private final Session session;
  private final Client client;

  SimStreams(Session session) {
    this.session = session;
    this.client = session.client;
  }

  @Override
  public long create(boolean blocking) {
    Context context = session.beginInContext("cuStreamCreate");
    var stream = new SimStream(context, blocking);
    session.publish(stream.handle, stream);
    context.own(stream);
    return stream.handle;
  }

  @Override
  public void destroy(long handle) {
    session.beginUnlessZero("cuStreamDestroy", handle, CudaError.INVALID_HANDLE);
    SimStream stream = session.get(handle, SimStream.class, "stream");
    stream.context.release(stream);
    stream.context.healthy();
  }

  @Override
  public boolean isIdle(long handle) {
    session.begin("cuStreamQuery", handle);
    SimStream stream = SimStream.of(session, handle);
    return stream.context.healthy().engine.isIdle(stream.refuseDuringCapture());
  }

  @Override
  public void synchronize(long handle) {
    session.begin("cuStreamSynchronize");
    SimStream stream = SimStream.of(session, handle);
    stream.context.engine.await(stream.refuseDuringCapture());
    stream.context.healthy();
  }

  @Override
  public void waitUntilNonZero(long handle, List<Long> words) {
    List<Long> copy = List.copyOf(words);
    SimStream stream = beginBatch(handle, copy.size(), copy);
    if (!copy.isEmpty()) {
      stream.submit(on -> new WordWait(on, copy));
    }
  }

  @Override
  public void takeSignals(long handle, List<Long> words, long done, long ticket) {
    List<Long> copy = List.copyOf(words);
    beginBatch(handle, 2 * copy.size() + 1, Stream.concat(copy.stream(), Stream.of(done)).toList())
        .submit(on -> new SignalTaking(on, copy, done, ticket));
  }

  private SimStream beginBatch(long handle, int operations, List<Long> words) {
    session.begin("cuStreamBatchMemOp");
    SimStream stream = SimStream.of(session, handle);
    Context context = stream.context.healthy();
    client.require(
        context.device.supports(DeviceAttribute.CAN_USE_64_BIT_STREAM_MEM_OPS),
        CudaError.NOT_SUPPORTED);
    client.require(operations <= MOST_OPERATIONS, CudaError.INVALID_VALUE);
    try {
      words.forEach(word -> context.bus.word(word, 8));
    } catch (BadAccess e) {
      throw client.fail(CudaError.INVALID_VALUE);
    }
    return stream;
  }

  @Override
  public void synchronizeAll() {
    Context context = session.beginInContext("cuCtxSynchronize");
    List<PlatformException> spoiled =
        context.captures.values().stream()
            .map(capture -> capture.spoil(CudaError.STREAM_CAPTURE_UNSUPPORTED))
            .toList();
    if (!spoiled.isEmpty()) {
      throw spoiled.getFirst();
    }
    context.engine.awaitAll();
    context.healthy();
  }

  @Override
  public void beginCapture(long handle) {
    session.begin("cuStreamBeginCapture");
    SimStream stream = SimStream.of(session, handle);
    Context context = stream.context.healthy();
    client.require(!stream.isDefault(), CudaError.STREAM_CAPTURE_UNSUPPORTED);
    client.require(!context.captures.containsKey(handle), CudaError.ILLEGAL_STATE);
    context.captures.put(handle, new Capture(stream));
  }

  @Override
  public boolean isCapturing(long handle) {
    session.begin("cuStreamIsCapturing", handle);
    return SimStream.of(session, handle).context.healthy().captures.containsKey(handle);
  }

  @Override
  public long endCapture(long handle) {
    session.begin("cuStreamEndCapture");
    Context context = SimStream.of(session, handle).context.healthy();
    Capture capture = client.found(context.captures.remove(handle), CudaError.ILLEGAL_STATE);
    List<Function<SimStream, Work>> work = capture.end();
    long made = session.newHandle();
    var graph = new Graph(context, made, work, client.acquire(Resource.GRAPH, made, 0, ""));
    session.publish(made, graph);
    context.own(graph);
    return made;
  }

  @Override
  public void replay(long graph, long handle) {
    session.begin("cuGraphLaunch");
    SimStream stream = SimStream.of(session, handle);
    Graph recorded = session.get(graph, Graph.class, "graph", CudaError.INVALID_VALUE);
    client.require(recorded.context() == stream.context.healthy(), CudaError.INVALID_VALUE);
    recorded.work().forEach(stream::submit);
  }

  @Override
  public void destroyGraph(long graph) {
    session.begin("cuGraphExecDestroy");
    Graph recorded = session.get(graph, Graph.class, "graph", CudaError.INVALID_VALUE);
    recorded.context().release(recorded);
    recorded.context().healthy();
  }
}
