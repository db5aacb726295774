package dev.muster.platform;

import static dev.muster.platform.CudaError.LAUNCH_OUT_OF_RESOURCES;
import static dev.muster.platform.CudaError.OUT_OF_MEMORY;
import static dev.muster.platform.CudaError.UNKNOWN;
import static dev.muster.platform.CudaError.UNSUPPORTED_PTX_VERSION;

import dev.muster.Internal;

/** Device code in the current context. Loading and unloading may wait for all work in it. */
public interface Kernels {
  /** Compiles and loads PTX, and returns the module. */
  @Call(
      value = "cuModuleLoadData",
      cuda = {OUT_OF_MEMORY, UNSUPPORTED_PTX_VERSION})
  @Acquires(Resource.MODULE)
  long load(String ptx);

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

  /**
   * Enqueues a kernel on a one-dimensional grid. Each argument is the parameter's bits: a narrower
   * parameter takes the low ones.
   */
  @Call(value = "cuLaunchKernel", cuda = LAUNCH_OUT_OF_RESOURCES)
  void launch(long function, int blocks, int threads, long stream, long... arguments);

  /**
   * Enqueues a step list as one kernel.
   *
   * @param module from {@link #loadSteps}
   * @param ticket stored in the list's {@code done} word when the kernel ends, halted or not
   */
  @Call(value = "cuLaunchKernel", cuda = LAUNCH_OUT_OF_RESOURCES)
  @Internal
  void launchSteps(long module, StepList steps, long stream, long ticket);
}
