package dev.muster.cuda.plugin;

import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.Plugin;
import java.util.OptionalInt;

/** The members that both of a plugin's tables have. */
abstract class NativePlugin implements Plugin {
  private static final int PROPERTIES_BYTES = 48;
  private static final int PCI_PATH = 8;
  private static final int GUID = 16;
  private static final int POINTERS = 24;
  private static final int SPEED = 28;
  private static final int PORT = 32;
  private static final int V4_MAX_COMMS = 36;
  private static final int LATENCY = 36;
  private static final int MAX_COMMS = 40;
  private static final int MAX_RECEIVES = 44;

  /** A request's test stores a size for each of its buffers. */
  static final int MOST_BUFFERS = 64;

  final Table table;

  NativePlugin(Table table) {
    this.table = table;
  }

  final boolean isVersion4() {
    return table.version() == 4;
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
    table.run(Member.INIT, VariadicLogger.leadingTo(logger));
  }

  @Override
  public final int devices() {
    return (int) table.get(Member.DEVICES);
  }

  @Override
  public final Properties properties(int device) {
    try (Frame frame = Frame.open()) {
      long struct = frame.struct(PROPERTIES_BYTES);
      table.call(Member.GET_PROPERTIES, frame.with(device).with(struct));
      return new Properties(
          Table.text(frame.getLong(struct)),
          Table.text(frame.getLong(struct + PCI_PATH)),
          frame.getLong(struct + GUID),
          frame.getInt(struct + POINTERS),
          frame.getInt(struct + SPEED),
          frame.getInt(struct + PORT),
          isVersion4() ? 0 : Float.intBitsToFloat(frame.getInt(struct + LATENCY)),
          frame.getInt(struct + (isVersion4() ? V4_MAX_COMMS : MAX_COMMS)),
          isVersion4() ? 1 : frame.getInt(struct + MAX_RECEIVES));
    }
  }

  @Override
  public final long listen(int device, long handle) {
    return table.get(Member.LISTEN, device, handle);
  }

  @Override
  public final void closeListen(long listener) {
    table.run(Member.CLOSE_LISTEN, listener);
  }

  @Override
  public final long register(long comm, long address, int bytes, int pointer) {
    return table.get(Member.REG_MR, comm, address, bytes, pointer);
  }

  @Override
  public final void deregister(long registration, long comm) {
    table.run(Member.DEREG_MR, comm, registration);
  }

  @Override
  public final OptionalInt test(long request) {
    try (Frame frame = Frame.open()) {
      long done = frame.word();
      long sizes = frame.buffer(MOST_BUFFERS * Integer.BYTES);
      frame.putInt(sizes, 0);
      table.call(Member.TEST, frame.with(request).with(done).with(sizes));
      return frame.getInt(done) == 0 ? OptionalInt.empty() : OptionalInt.of(frame.getInt(sizes));
    }
  }
}
