package dev.muster.cuda.plugin;

import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.CollNetPlugin;
import java.util.List;
import java.util.OptionalLong;

/** An {@code ncclCollNet_t}. */
final class NativeCollNet extends NativePlugin implements CollNetPlugin {
  static final List<Member> MEMBERS =
      List.of(
          Member.INIT,
          Member.DEVICES,
          Member.GET_PROPERTIES,
          Member.LISTEN,
          Member.COLL_CONNECT,
          Member.REDUCE_SUPPORT,
          Member.REG_MR,
          Member.REG_MR_DMA_BUF,
          Member.DEREG_MR,
          Member.IALLREDUCE,
          Member.COLL_IFLUSH,
          Member.TEST,
          Member.CLOSE_COLL,
          Member.CLOSE_LISTEN);

  NativeCollNet(Table table) {
    super(table);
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
    return table.attempt(
        Member.IALLREDUCE,
        comm,
        send.address(),
        receive.address(),
        count,
        type,
        op,
        send.registration(),
        receive.registration());
  }

  @Override
  public OptionalLong flush(long comm, Region buffer) {
    return table.attempt(
        Member.COLL_IFLUSH, comm, buffer.address(), buffer.bytes(), buffer.registration());
  }

  @Override
  public void close(long comm) {
    table.run(Member.CLOSE_COLL, comm);
  }
}
