package dev.muster.cuda.plugin;

import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.CollNetPlugin;
import java.util.OptionalLong;

/** An {@code ncclCollNet_t} of any version. */
final class NativeCollNet extends NativePlugin implements CollNetPlugin {
  private static final long COMM_ID = 0;

  NativeCollNet(FunctionTable table) {
    super(table);
  }

  @Override
  FunctionTable.Call withInitArguments(FunctionTable.Call call, long logger) {
    return call.since(11, COMM_ID).with(logger);
  }

  @Override
  public long connect(long[] handles, int rank, long listener) {
    try (Frame frame = Frame.open((long) handles.length * Long.BYTES)) {
      long array = frame.buffer(handles.length * Long.BYTES);
      frame.putLongs(array, handles, handles.length);
      return table.get(Member.COLL_CONNECT, array, handles.length, rank, listener);
    }
  }

  @Override
  public boolean supports(int type, int op) {
    return (int) table.get(Member.REDUCE_SUPPORT, type, op) != 0;
  }

  @Override
  public OptionalLong allReduce(
      long comm, Region send, Region receive, int count, int type, int op) {
    try (Frame frame = Frame.open()) {
      frame.withAll(comm, send.address(), receive.address(), count, type, op);
      frame.withAll(send.registration(), receive.registration());
      return table.call(Member.IALLREDUCE, frame).attempt();
    }
  }

  @Override
  public OptionalLong flush(long comm, Region buffer) {
    try (Frame frame = Frame.open()) {
      frame.withAll(comm, buffer.address(), buffer.bytes(), buffer.registration());
      return table.call(Member.COLL_IFLUSH, frame).attempt();
    }
  }

  @Override
  public void close(long comm) {
    table.run(Member.CLOSE_COLL, comm);
  }
}
