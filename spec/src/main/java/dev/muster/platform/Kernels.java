package dev.muster.platform;

import static dev.muster.platform.CudaError.LAUNCH_OUT_OF_RESOURCES;
import static dev.muster.platform.CudaError.OUT_OF_MEMORY;
import static dev.muster.platform.CudaError.UNKNOWN;
import static dev.muster.platform.CudaError.UNSUPPORTED_PTX_VERSION;

import dev.muster.Internal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** Device code in the current context. Loading and unloading may wait for all work in it. */
public interface Kernels {
  /** A size in three dimensions. */
  record Dim3(int x, int y, int z) {
    /** A size in one dimension. */
    public Dim3(int x) {
      this(x, 1, 1);
    }
  }

  /** The blocks of a launch, the threads of each block, and its dynamic shared memory. */
  record LaunchConfig(Dim3 grid, Dim3 block, int sharedBytes) {}

  /** Loads a cubin, a fatbin or PTX, and returns the module. */
  @Call(
      value = "cuModuleLoadData",
      cuda = {OUT_OF_MEMORY, UNSUPPORTED_PTX_VERSION})
  @Acquires(Resource.MODULE)
  long load(byte[] image);

  /** Compiles and loads PTX, and returns the module. */
  @Call(
      value = "cuModuleLoadData",
      cuda = {OUT_OF_MEMORY, UNSUPPORTED_PTX_VERSION})
  @Acquires(Resource.MODULE)
  default long load(String ptx) {
    return load(ptx.getBytes(StandardCharsets.UTF_8));
  }

  /** Loads the kernel that runs step lists, fully, and returns its module. */
  @Call(
      value = "cuModuleLoadData",
      cuda = {OUT_OF_MEMORY, UNSUPPORTED_PTX_VERSION})
  @Acquires(Resource.MODULE)
  @Internal
  long loadSteps();

  /** Unloads a module. */
  @Call(value = "cuModuleUnload", cuda = UNKNOWN)
  @Releases(Resource.MODULE)
  void unload(long module);

  /** A module's kernel, by its entry name. */
  @Call(value = "cuModuleGetFunction", cuda = OUT_OF_MEMORY)
  long function(long module, String name);

  /** The size of each of a kernel's parameters. It needs CUDA 12.4. */
  @Call(value = "cuFuncGetParamInfo", cuda = UNKNOWN)
  List<Integer> parameterSizes(long function);

  /** Sets the most dynamic shared memory that a launch may ask for, which is 48 KiB at first. */
  @Call(value = "cuFuncSetAttribute", cuda = UNKNOWN)
  void allowSharedMemory(long function, int bytes);

  /** Enqueues a kernel. Each argument is the bytes of one parameter, which may be a struct. */
  @Call(value = "cuLaunchKernel", cuda = LAUNCH_OUT_OF_RESOURCES)
  void launch(long function, LaunchConfig config, long stream, List<byte[]> arguments);

  /**
   * Enqueues a kernel. Each argument is a parameter's bits, and a narrower parameter takes the low
   * ones. For a float, pass {@link Float#floatToRawIntBits}.
   */
  @Call(value = "cuLaunchKernel", cuda = LAUNCH_OUT_OF_RESOURCES)
  default void launch(long function, LaunchConfig config, long stream, long... arguments) {
    List<byte[]> bytes = new ArrayList<>();
    for (long argument : arguments) {
      bytes.add(
          ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN).putLong(argument).array());
    }
    launch(function, config, stream, bytes);
  }

  /** Enqueues a kernel on a one-dimensional grid, with no dynamic shared memory. */
  @Call(value = "cuLaunchKernel", cuda = LAUNCH_OUT_OF_RESOURCES)
  default void launch(long function, int blocks, int threads, long stream, long... arguments) {
    launch(function, new LaunchConfig(new Dim3(blocks), new Dim3(threads), 0), stream, arguments);
  }

  /**
   * Enqueues a step list as one kernel.
   *
   * @param module from {@link #loadSteps}
   * @param ticket stored at {@link StepList#DONE} when the kernel ends, aborted or not, unless it
   *     is 0
   */
  @Call(value = "cuLaunchKernel", cuda = LAUNCH_OUT_OF_RESOURCES)
  @Internal
  void launchSteps(long module, StepList steps, long stream, long ticket);
}
