package com.example.training;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;

/** GPU 0 through libcuda, with nothing of Muster's. It stands for JCuda, JavaCPP or DJL. */
@SuppressWarnings("restricted")
final class Cuda implements AutoCloseable {
  private static final int STREAM_NON_BLOCKING = 1;

  private final SymbolLookup library = SymbolLookup.libraryLookup("libcuda.so.1", Arena.global());
  private final Deque<Runnable> releases = new ArrayDeque<>();
  private final long context;

  /** Makes the primary context, which Muster uses too, current on this thread. */
  Cuda() {
    call("cuInit", 0);
    MemorySegment out = Arena.ofAuto().allocate(JAVA_LONG);
    call("cuDevicePrimaryCtxRetain", out, 0);
    releases.push(() -> call("cuDevicePrimaryCtxRelease_v2", 0));
    context = out.get(JAVA_LONG, 0);
    makeCurrent();
  }

  /** Each thread calls this before its first copy. */
  void makeCurrent() {
    call("cuCtxSetCurrent", context);
  }

  /** Device memory, until close. */
  long allocate(long bytes) {
    return create("cuMemAlloc_v2", bytes, "cuMemFree_v2");
  }

  /** A stream, until close. */
  long newStream() {
    return create("cuStreamCreate", STREAM_NON_BLOCKING, "cuStreamDestroy_v2");
  }

  /** Enqueues a copy to the device. */
  void upload(MemorySegment from, long to, long stream) {
    call("cuMemcpyHtoDAsync_v2", to, from, from.byteSize(), stream);
  }

  /** Copies from the device, and waits for that. */
  void download(long from, MemorySegment to) {
    call("cuMemcpyDtoH_v2", to, from, to.byteSize());
  }

  @Override
  public void close() {
    releases.forEach(Runnable::run);
  }

  private long create(String function, Object argument, String release) {
    MemorySegment out = Arena.ofAuto().allocate(JAVA_LONG);
    call(function, out, argument);
    long handle = out.get(JAVA_LONG, 0);
    releases.push(() -> call(release, handle));
    return handle;
  }

  private void call(String function, Object... arguments) {
    MemoryLayout[] layouts =
        Arrays.stream(arguments).map(Cuda::layout).toArray(MemoryLayout[]::new);
    Object result;
    try {
      result =
          Linker.nativeLinker()
              .downcallHandle(
                  library.findOrThrow(function), FunctionDescriptor.of(JAVA_INT, layouts))
              .invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new IllegalStateException(function + " cannot be called", e);
    }
    if (!result.equals(0)) {
      throw new IllegalStateException(function + " gave error " + result);
    }
  }

  private static MemoryLayout layout(Object argument) {
    return switch (argument) {
      case Integer _ -> JAVA_INT;
      case Long _ -> JAVA_LONG;
      default -> ADDRESS;
    };
  }
}
