package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Streams;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.process.Client;
import java.util.List;

/** Streams. */
final class SimStreams implements Streams {
  private static final int MOST_WORDS = 255;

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
    return stream.context.healthy().engine.isIdle(stream);
  }

  @Override
  public void synchronize(long handle) {
    session.begin("cuStreamSynchronize");
    SimStream stream = SimStream.of(session, handle);
    stream.context.engine.await(stream);
    stream.context.healthy();
  }

  @Override
  public void waitUntilNonZero(long handle, List<Long> words) {
    session.begin("cuStreamBatchMemOp");
    SimStream stream = SimStream.of(session, handle);
    Context context = stream.context.healthy();
    client.require(
        context.device.supports(DeviceAttribute.CAN_USE_64_BIT_STREAM_MEM_OPS),
        CudaError.NOT_SUPPORTED);
    client.require(words.size() <= MOST_WORDS, CudaError.INVALID_VALUE);
    try {
      words.forEach(word -> context.bus.word(word, 8));
    } catch (BadAccess e) {
      throw client.fail(CudaError.INVALID_VALUE);
    }
    if (!words.isEmpty()) {
      context.engine.enqueue(new WordWait(stream, words));
    }
  }
}
