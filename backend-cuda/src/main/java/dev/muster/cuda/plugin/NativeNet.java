package dev.muster.cuda.plugin;

import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.NetPlugin;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;

/** An {@code ncclNet_t} of any version. Every message has tag 0, and every receive one buffer. */
final class NativeNet extends NativePlugin implements NetPlugin {
  private static final int TAG = 0;
  private static final long NO_PROFILER = 0;
  private static final long COMM_ID = 0;

  /** An {@code ncclNetCommConfig_t} with no traffic class. A plugin may keep the pointer. */
  private static final long CONFIG =
      Arena.global().allocateFrom(ValueLayout.JAVA_INT, -1).address();

  /** An {@code ncclNetDeviceHandle_t}, which Google's plugins fill in and only kernels need. */
  private static final long DEVICE_HANDLE = Arena.global().allocate(64, Long.BYTES).address();

  /** The comm of each receive in flight, if the plugin must be told when one is consumed. */
  private final Map<Long, Long> receives = new ConcurrentHashMap<>();

  NativeNet(FunctionTable table) {
    super(table);
  }

  @Override
  FunctionTable.Call withInitArguments(FunctionTable.Call call, long logger) {
    return call.since(11, COMM_ID).since(11, CONFIG).with(logger).since(10, NO_PROFILER);
  }

  @Override
  public OptionalLong connect(int device, long handle) {
    try (Frame frame = Frame.open()) {
      FunctionTable.Call call = table.call(Member.CONNECT, frame);
      call.since(11, context).with(device).only(10, CONFIG).with(handle);
      return call.result().since(7, call.pointerTo(DEVICE_HANDLE)).attempt();
    }
  }

  @Override
  public OptionalLong accept(long listener) {
    try (Frame frame = Frame.open()) {
      FunctionTable.Call call = table.call(Member.ACCEPT, frame).with(listener);
      return call.result().since(7, call.pointerTo(DEVICE_HANDLE)).attempt();
    }
  }

  @Override
  public OptionalLong send(long comm, Region data) {
    long bytes = atMost(MOST_MESSAGE_BYTES, Member.ISEND, data.bytes());
    try (Frame frame = Frame.open()) {
      FunctionTable.Call call = table.call(Member.ISEND, frame).with(comm);
      call.with(data.address()).with(bytes).since(5, TAG).with(data.registration());
      return call.since(10, NO_PROFILER).attempt();
    }
  }

  @Override
  public OptionalLong receive(long comm, Region buffer) {
    long bytes = atMost(MOST_MESSAGE_BYTES, Member.IRECV, buffer.bytes());
    try (Frame frame = Frame.open()) {
      FunctionTable.Call call = table.call(Member.IRECV, frame).with(comm).since(5, 1);
      call.element(buffer.address()).element(bytes).since(5, call.pointerTo(TAG));
      OptionalLong request =
          call.element(buffer.registration()).since(10, call.pointerTo(NO_PROFILER)).attempt();
      if (request.isPresent() && table.has(Member.IRECV_CONSUMED)) {
        receives.put(request.getAsLong(), comm);
      }
      return request;
    }
  }

  @Override
  public OptionalLong flush(long comm, Region buffer) {
    try (Frame frame = Frame.open()) {
      FunctionTable.Call call = table.call(Member.IFLUSH, frame).with(comm).since(5, 1);
      call.element(buffer.address()).element(buffer.bytes()).element(buffer.registration());
      return call.attempt();
    }
  }

  @Override
  public OptionalInt test(long request) {
    OptionalInt size = super.test(request);
    Long comm = size.isPresent() ? receives.remove(request) : null;
    if (comm != null) {
      table.run(Member.IRECV_CONSUMED, comm, 1, request);
    }
    return size;
  }

  @Override
  public void closeSend(long comm) {
    table.run(Member.CLOSE_SEND, comm);
  }

  @Override
  public void closeReceive(long comm) {
    receives.values().removeIf(owner -> owner == comm);
    table.run(Member.CLOSE_RECV, comm);
  }
}
