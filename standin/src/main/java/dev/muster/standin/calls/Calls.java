package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Driver;
import dev.muster.platform.NativeError;
import dev.muster.platform.Platform;
import dev.muster.platform.Streams;
import dev.muster.sim.machine.Machine;
import org.jspecify.annotations.Nullable;

/** A group of functions, for one thread. {@link Entry} says how a method stands for a function. */
abstract sealed class Calls
    permits ContextCalls,
        CopyCalls,
        CuMemCalls,
        DeviceCalls,
        EventCalls,
        GraphCalls,
        KernelCalls,
        LookUpCalls,
        MemoryCalls,
        NvmlCalls,
        PoolCalls,
        RuntimeKernelCalls,
        StreamCalls {
  private static final long PER_THREAD_STREAM = 2;

  final Caller caller;
  final ProcessState process;

  Calls(Caller caller) {
    this.caller = caller;
    this.process = caller.process;
  }

  /** Does what the runtime does before one of these calls. Most need a context. */
  void enterRuntime() {
    caller.group(DeviceCalls.class).enterRuntime();
    caller.group(ContextCalls.class).bindRuntime();
  }

  final Platform platform() {
    return process.driver().process().platform();
  }

  final Driver driver() {
    return platform().driver();
  }

  final DeviceMemory memory() {
    return platform().deviceMemory();
  }

  final Streams streams() {
    return platform().streams();
  }

  final Machine machine() {
    return process.machine.simulation.machine();
  }

  /** The library whose function was called. */
  final StandInLibrary library() {
    return caller.site().entry().library();
  }

  /** The simulator's handle for a stream, which differs for the thread's own default stream. */
  final long stream(long handle) {
    if (handle != PER_THREAD_STREAM && (handle != 0 || !caller.site().entry().perThread())) {
      return handle;
    }
    return caller.ownStreams.computeIfAbsent(
        contextLife(), _ -> caller.internally(() -> streams().create(true)));
  }

  /** One life of a device's context. What the stand-in made in an earlier one has gone. */
  record ContextLife(int device, int resets) {}

  final ContextLife contextLife() {
    int device = driver().currentDevice();
    return new ContextLife(device, process.contextLives.getOrDefault(device, 0));
  }

  /** The error for a use of a function that the stand-in lacks, which the report will list. */
  final Refused unsupported(String use) {
    process.machine.lacks(caller.site().entry().call() + " " + use);
    return new Refused(CudaError.NOT_SUPPORTED);
  }

  /** NVIDIA's number for a constant of the platform. */
  @SuppressWarnings("EnumOrdinal") // HeadersTest holds the order of each such enum to the header.
  static int number(Enum<?> constant) {
    return constant.ordinal();
  }

  static void require(boolean condition) {
    require(condition, CudaError.INVALID_VALUE);
  }

  static void require(boolean condition, NativeError otherwise) {
    if (!condition) {
      throw new Refused(otherwise);
    }
  }

  static <T> T found(@Nullable T value, NativeError otherwise) {
    if (value == null) {
      throw new Refused(otherwise);
    }
    return value;
  }
}
