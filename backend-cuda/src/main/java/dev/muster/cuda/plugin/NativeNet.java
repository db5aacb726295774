package dev.muster.cuda.plugin;

import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.NetError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.OptionalLong;

/** An {@code ncclNet_t}. Version 4 has no tags, and one buffer to a receive. */
final class NativeNet extends NativePlugin implements NetPlugin {
  static final List<Member> MEMBERS =
      List.of(
          Member.INIT,
          Member.DEVICES,
          Member.GET_PROPERTIES,
          Member.LISTEN,
          Member.CONNECT,
          Member.ACCEPT,
          Member.REG_MR,
          Member.REG_MR_DMA_BUF,
          Member.DEREG_MR,
          Member.ISEND,
          Member.IRECV,
          Member.IFLUSH,
          Member.TEST,
          Member.CLOSE_SEND,
          Member.CLOSE_RECV,
          Member.CLOSE_LISTEN);

  /** The buffers of one call, as C takes them. */
  private record Columns(long data, long sizes, long registrations) {
    static Columns of(Frame frame, List<Region> buffers) {
      int count = buffers.size();
      var columns =
          new Columns(
              frame.buffer(count * Long.BYTES),
              frame.buffer(count * Integer.BYTES),
              frame.buffer(count * Long.BYTES));
      for (int i = 0; i < count; i++) {
        frame.putLong(columns.data + (long) i * Long.BYTES, buffers.get(i).address());
        frame.putInt(columns.sizes + (long) i * Integer.BYTES, buffers.get(i).bytes());
        frame.putLong(columns.registrations + (long) i * Long.BYTES, buffers.get(i).registration());
      }
      return columns;
    }
  }

  NativeNet(Table table) {
    super(table);
  }

  @Override
  public OptionalLong connect(int device, long handle) {
    return table.attempt(Member.CONNECT, device, handle);
  }

  @Override
  public OptionalLong accept(long listener) {
    return table.attempt(Member.ACCEPT, listener);
  }

  @Override
  public OptionalLong send(long comm, Region data, int tag) {
    return isVersion4()
        ? table.attempt(Member.ISEND, comm, data.address(), data.bytes(), data.registration())
        : table.attempt(Member.ISEND, comm, data.address(), data.bytes(), tag, data.registration());
  }

  @Override
  public OptionalLong receive(long comm, List<Region> buffers, int[] tags) {
    require(Member.IRECV, buffers.size() <= MOST_BUFFERS && tags.length == buffers.size());
    if (isVersion4()) {
      return withOneBuffer(Member.IRECV, comm, buffers);
    }
    try (Frame frame = Frame.open()) {
      Columns columns = Columns.of(frame, buffers);
      long tagArray = frame.buffer(tags.length * Integer.BYTES);
      for (int i = 0; i < tags.length; i++) {
        frame.putInt(tagArray + (long) i * Integer.BYTES, tags[i]);
      }
      return table.attempt(
          Member.IRECV,
          comm,
          buffers.size(),
          columns.data,
          columns.sizes,
          tagArray,
          columns.registrations);
    }
  }

  @Override
  public OptionalLong flush(long comm, List<Region> buffers) {
    require(Member.IFLUSH, buffers.size() <= MOST_BUFFERS);
    if (isVersion4()) {
      return withOneBuffer(Member.IFLUSH, comm, buffers);
    }
    try (Frame frame = Frame.open()) {
      Columns columns = Columns.of(frame, buffers);
      return table.attempt(
          Member.IFLUSH, comm, buffers.size(), columns.data, columns.sizes, columns.registrations);
    }
  }

  @Override
  public void closeSend(long comm) {
    table.run(Member.CLOSE_SEND, comm);
  }

  @Override
  public void closeReceive(long comm) {
    table.run(Member.CLOSE_RECV, comm);
  }

  private OptionalLong withOneBuffer(Member member, long comm, List<Region> buffers) {
    require(member, buffers.size() <= 1);
    if (buffers.isEmpty()) {
      return OptionalLong.empty();
    }
    Region only = buffers.getFirst();
    return table.attempt(member, comm, only.address(), only.bytes(), only.registration());
  }

  private static void require(Member member, boolean valid) {
    if (!valid) {
      throw new PlatformException(member.call, NetError.INVALID_ARGUMENT);
    }
  }
}
