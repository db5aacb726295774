package dev.muster.cuda.plugin;

import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.NetError;
import dev.muster.platform.Plugin;
import java.util.OptionalInt;

/** The members that both of a plugin's tables have. */
abstract class NativePlugin implements Plugin {
  /** A test may store a size for each buffer of a receive, though Muster's have one. */
  private static final int MOST_BUFFERS = 64;

  final FunctionTable table;

  /** What init gave, from version 11. One context serves the process, and is never finalized. */
  volatile long context;

  NativePlugin(FunctionTable table) {
    this.table = table;
  }

  /** Adds init's arguments after the context's place. */
  abstract FunctionTable.Call withInitArguments(FunctionTable.Call call, long logger);

  static long atMost(long most, Member member, long bytes) {
    if (bytes > most) {
      throw FunctionTable.failure(
          member, NetError.INVALID_ARGUMENT, "it takes at most " + most + " bytes, not " + bytes);
    }
    return bytes;
  }

  @Override
  public final String name() {
    return table.name();
  }

  @Override
  public final int version() {
    return table.version();
  }

  @Override
  public final void init(Logger logger) {
    ExitGate gate = new ExitGate(VariadicLogger.leadingTo(logger));
    try (Frame frame = Frame.open()) {
      long made = frame.word();
      withInitArguments(table.call(Member.INIT, frame).since(11, made), gate.address()).run();
      context = frame.getLong(made);
    } finally {
      gate.closeAtExit();
    }
  }

  @Override
  public final int devices() {
    return (int) table.get(Member.DEVICES);
  }

  @Override
  public final Properties properties(int device) {
    try (Frame frame = Frame.open()) {
      long struct = frame.struct(Property.STRUCT_BYTES);
      table.call(Member.GET_PROPERTIES, frame).with(device).with(struct).run();
      // Such a device leaves a GPU's data in fragments, for NCCL's own kernels to put together.
      boolean needsKernel = (int) read(frame, struct, Property.NET_DEVICE_TYPE) != 0;
      int usable =
          needsKernel ? HOST : HOST | CUDA | (table.has(Member.REG_MR_DMA_BUF) ? DMA_BUF : 0);
      long most = read(frame, struct, Property.MAX_P2P_BYTES);
      return new Properties(
          FunctionTable.text(read(frame, struct, Property.NAME)),
          FunctionTable.text(read(frame, struct, Property.PCI_PATH)),
          (int) read(frame, struct, Property.PTR_SUPPORT) & usable,
          (int) read(frame, struct, Property.SPEED),
          most > 0 ? Math.min(most, MOST_MESSAGE_BYTES) : MOST_MESSAGE_BYTES);
    }
  }

  @Override
  public final long listen(int device, long handle) {
    try (Frame frame = Frame.open()) {
      return table.call(Member.LISTEN, frame).since(11, context).with(device).with(handle).get();
    }
  }

  @Override
  public final void closeListen(long listener) {
    table.run(Member.CLOSE_LISTEN, listener);
  }

  @Override
  public final long register(long comm, long address, long bytes, int pointer) {
    long most = version() >= 8 ? Long.MAX_VALUE : Integer.MAX_VALUE;
    return table.get(Member.REG_MR, comm, address, atMost(most, Member.REG_MR, bytes), pointer);
  }

  @Override
  public final long registerDmaBuf(
      long comm, long address, long bytes, long offset, int descriptor) {
    return table.get(Member.REG_MR_DMA_BUF, comm, address, bytes, CUDA, offset, descriptor);
  }

  @Override
  public final void deregister(long registration, long comm) {
    table.run(Member.DEREG_MR, comm, registration);
  }

  @Override
  public OptionalInt test(long request) {
    try (Frame frame = Frame.open()) {
      long done = frame.word();
      long sizes = frame.buffer(MOST_BUFFERS * Integer.BYTES);
      frame.putInt(sizes, 0);
      table.call(Member.TEST, frame).with(request).with(done).with(sizes).run();
      return frame.getInt(done) == 0 ? OptionalInt.empty() : OptionalInt.of(frame.getInt(sizes));
    }
  }

  /** The word that starts at a field, or 0 if this version has no such field. */
  private long read(Frame frame, long struct, Property field) {
    return field.isIn(version()) ? frame.getLong(struct + field.offsetIn(version())) : 0;
  }
}
