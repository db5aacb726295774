package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.internal.Cu;
import dev.muster.standin.client.Pointer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Streams, and what they run that is no copy and no kernel. */
final class StreamCalls extends Calls {
  static final int OPERATION_BYTES = 48;
  static final int OPERATION_ADDRESS = 8;
  static final int OPERATION_VALUE = 16;
  static final int OPERATION_FLAGS = 24;

  private static final int NON_BLOCKING = 1;
  private static final int WRITE_32 = 2;
  private static final int WAIT_64 = 4;
  private static final int WAIT_GEQ = 0;
  private static final int WAIT_AND = 2;
  private static final int MOST_OPERATIONS = 1024;

  private record Created(int flags, int priority, long context) {}

  private record Operation(int kind, long address, long value, int flags) {
    boolean waitsForAnyBit() {
      return kind == WAIT_64 && flags == WAIT_AND && value == -1;
    }
  }

  private static final class CreatedStreams {
    final Map<Long, Created> byHandle = new ConcurrentHashMap<>();
  }

  private final CreatedStreams created = process.part(CreatedStreams.class, CreatedStreams::new);

  StreamCalls(Caller caller) {
    super(caller);
  }

  @Like(Cu.cuStreamCreate)
  public void cudaStreamCreate(LongOut stream) {
    cuStreamCreate(stream, 0);
  }

  @Also("cudaStreamCreateWithFlags")
  public void cuStreamCreate(LongOut stream, int flags) {
    cuStreamCreateWithPriority(stream, flags, 0);
  }

  @Also("cudaStreamCreateWithPriority")
  @Like(Cu.cuStreamCreate)
  public void cuStreamCreateWithPriority(LongOut stream, int flags, int priority) {
    require((flags & ~NON_BLOCKING) == 0);
    long handle = streams().create(flags == 0);
    created.byHandle.put(handle, new Created(flags, priority, driver().currentContext()));
    stream.set(handle);
  }

  @Also("cudaStreamDestroy")
  public void cuStreamDestroy_v2(long stream) {
    streams().destroy(stream);
    created.byHandle.remove(stream);
  }

  @Also("cudaStreamGetFlags")
  public void cuStreamGetFlags(long stream, IntOut flags) {
    flags.set(describe(stream).flags);
  }

  @Also("cudaStreamGetPriority")
  public void cuStreamGetPriority(long stream, IntOut priority) {
    priority.set(describe(stream).priority);
  }

  public void cuStreamGetCtx(long stream, LongOut context) {
    context.set(describe(stream).context);
  }

  @Also("cudaStreamGetDevice")
  public void cuStreamGetDevice(long stream, IntOut device) {
    device.set(
        found(process.contextDevices.get(describe(stream).context), CudaError.INVALID_CONTEXT));
  }

  @Also("cudaStreamQuery")
  public int cuStreamQuery(long stream) {
    return streams().isIdle(stream(stream)) ? 0 : CudaError.NOT_READY.code();
  }

  @Also("cudaStreamSynchronize")
  public void cuStreamSynchronize(long stream) {
    streams().synchronize(stream(stream));
  }

  @Also("cudaLaunchHostFunc")
  public void cuLaunchHostFunc(long stream, long function, long data) {
    require(function != 0);
    streams().launchHostFunction(stream(stream), () -> process.callbacks().call(function, data));
  }

  @Also("cudaStreamAddCallback")
  @Like(Cu.cuLaunchHostFunc)
  public void cuStreamAddCallback(long stream, long function, long data, int flags) {
    require(function != 0 && flags == 0);
    streams()
        .launchHostFunction(
            stream(stream), () -> process.callbacks().call(function, stream, 0, data));
  }

  @Also("cuStreamBatchMemOp")
  public void cuStreamBatchMemOp_v2(long stream, int count, Pointer operations, int flags) {
    require(flags == 0 && count >= 0 && count <= MOST_OPERATIONS);
    ByteBuffer bytes = operations.struct(count * OPERATION_BYTES);
    List<Operation> all = new ArrayList<>();
    for (int at = 0; at < bytes.limit(); at += OPERATION_BYTES) {
      all.add(
          new Operation(
              bytes.getInt(at),
              bytes.getLong(at + OPERATION_ADDRESS),
              bytes.getLong(at + OPERATION_VALUE),
              bytes.getInt(at + OPERATION_FLAGS)));
    }
    if (all.stream().allMatch(Operation::waitsForAnyBit)) {
      streams().waitUntilNonZero(stream(stream), all.stream().map(Operation::address).toList());
    } else {
      all.forEach(operation -> enqueue(stream(stream), operation));
    }
  }

  @Also("cuStreamWaitValue64")
  @Like(Cu.cuStreamBatchMemOp)
  public void cuStreamWaitValue64_v2(long stream, long address, long value, int flags) {
    enqueue(stream(stream), new Operation(WAIT_64, address, value, flags));
  }

  @Also("cuStreamWriteValue32")
  @Like(Cu.cuStreamBatchMemOp)
  public void cuStreamWriteValue32_v2(long stream, long address, int value, int flags) {
    enqueue(stream(stream), new Operation(WRITE_32, address, value, flags));
  }

  private void enqueue(long stream, Operation operation) {
    if (operation.waitsForAnyBit()) {
      streams().waitUntilNonZero(stream, List.of(operation.address));
    } else if (operation.kind == WAIT_64 && operation.flags == WAIT_GEQ) {
      streams().waitUntilAtLeast(stream, operation.address, operation.value);
    } else if (operation.kind == WRITE_32) {
      memory().fillAsync(operation.address, (int) operation.value, 1, stream);
    } else {
      throw unsupported("with operation " + operation.kind + " and flags " + operation.flags);
    }
  }

  private Created describe(long stream) {
    return stream >= 0 && stream <= 2
        ? new Created(0, 0, driver().currentContext())
        : found(created.byHandle.get(stream), CudaError.INVALID_HANDLE);
  }
}
