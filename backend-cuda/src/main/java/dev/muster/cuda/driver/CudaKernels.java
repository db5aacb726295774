package dev.muster.cuda.driver;

import static dev.muster.cuda.driver.CudaAbi.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.cuda.kernel.KernelCode;
import dev.muster.cuda.kernel.StepEncoding;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Kernels;
import dev.muster.platform.PlatformException;
import dev.muster.platform.StepList;
import dev.muster.platform.internal.Cu;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Modules and launches. */
final class CudaKernels implements Kernels {
  /** A module of the step kernel, with its two entries. */
  private record StepModule(long module, long shortEntry, long longEntry) {}

  /** An argument's pointer, and the padding after its bytes. */
  private static final int ARGUMENT_OVERHEAD_BYTES = 24;

  /** A list that has been launched before, with what does not change between its launches. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Encoded(StepList list, long[] words, int blocks) {}

  private static final int REMEMBERED_LISTS = 1024;

  // By identity, and without a lock: where two lists want one place, the last one has it.
  private final @Nullable Encoded[] encoded = new Encoded[REMEMBERED_LISTS];

  private final Library<Cu> cuda;

  // Replaced whole, so that a launch takes no lock. It has about one element for each device.
  @SuppressWarnings("VolatileArrayField")
  private volatile StepModule[] stepModules = {};

  CudaKernels(Library<Cu> cuda) {
    this.cuda = cuda;
  }

  @Override
  public long load(byte[] image) {
    long module = loadImage(image);
    // The handle may be that of a step module which went with its context.
    replace(module, null);
    return module;
  }

  @Override
  public long loadSteps() {
    long module = loadStepCode();
    try {
      long shortEntry = loadedFunction(module, StepEncoding.SHORT_ENTRY);
      long longEntry = loadedFunction(module, StepEncoding.LONG_ENTRY);
      replace(module, new StepModule(module, shortEntry, longEntry));
      return module;
    } catch (PlatformException e) {
      try {
        unload(module);
      } catch (PlatformException second) {
        e.addSuppressed(second);
      }
      throw e;
    }
  }

  @Override
  public void unload(long module) {
    // Forgotten first, since another thread may be given the same handle straight afterwards.
    StepModule forgotten = replace(module, null);
    try {
      cuda.call(Cu.cuModuleUnload, module);
    } catch (PlatformException e) {
      replace(module, forgotten);
      throw e;
    }
  }

  @Override
  public long function(long module, String name) {
    try (Frame frame = Frame.openFor(name)) {
      return cuda.call(Cu.cuModuleGetFunction, module, frame.string(name));
    }
  }

  @Override
  public List<Integer> parameterSizes(long function) {
    List<Integer> sizes = new ArrayList<>();
    while (true) {
      try {
        sizes.add((int) cuda.callForAll(Cu.cuFuncGetParamInfo, function, sizes.size())[1]);
      } catch (PlatformException e) {
        // The driver has one error for the end of the list and for a null function.
        if (e.is(CudaError.INVALID_VALUE) && function != 0) {
          return List.copyOf(sizes);
        }
        throw e;
      }
    }
  }

  @Override
  public void allowSharedMemory(long function, int bytes) {
    cuda.call(
        Cu.cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
  }

  @Override
  public void launch(long function, LaunchConfig config, long stream, List<byte[]> arguments) {
    long room = 0;
    for (byte[] argument : arguments) {
      room += argument.length + ARGUMENT_OVERHEAD_BYTES;
    }
    try (Frame frame = Frame.open(room)) {
      long pointers = arguments.isEmpty() ? 0 : frame.buffer(arguments.size() * Long.BYTES);
      for (int i = 0; i < arguments.size(); i++) {
        frame.putLong(pointers + (long) i * Long.BYTES, frame.copyOf(arguments.get(i)));
      }
      Dim3 grid = config.grid();
      Dim3 block = config.block();
      frame.withAll(function, grid.x(), grid.y(), grid.z(), block.x(), block.y(), block.z());
      cuda.call(Cu.cuLaunchKernel, frame.withAll(config.sharedBytes(), stream, pointers, 0));
    }
  }

  @Override
  public void launchSteps(long module, StepList steps, long stream, long ticket) {
    StepModule entries = find(module);
    if (entries == null) {
      cuda.load(Cu.cuLaunchKernel.name());
      throw cuda.failure(Cu.cuLaunchKernel, CudaError.INVALID_HANDLE.code());
    }
    try (Frame frame = Frame.open()) {
      Encoded known = encodingOf(steps);
      int length = known.words().length;
      long parameter = frame.buffer(StepEncoding.LONG_WORDS * Long.BYTES);
      frame.putLongs(parameter, known.words(), length);
      frame.putLong(parameter + StepEncoding.TICKET * Long.BYTES, ticket);
      long pointer = frame.buffer(Long.BYTES);
      frame.putLong(pointer, parameter);
      long entry = length <= StepEncoding.SHORT_WORDS ? entries.shortEntry() : entries.longEntry();
      frame.with(entry).with(known.blocks()).with(1).with(1).with(StepList.THREADS).with(1).with(1);
      cuda.call(Cu.cuLaunchKernel, frame.with(0).with(stream).with(pointer).with(0));
    }
  }

  @SuppressWarnings("ReferenceEquality") // Comparing two lists would cost as much as encoding one.
  private Encoded encodingOf(StepList steps) {
    int place = System.identityHashCode(steps) % REMEMBERED_LISTS;
    Encoded known = encoded[place];
    if (known == null || known.list() != steps) {
      known = new Encoded(steps, StepEncoding.encode(steps), steps.blocks());
      encoded[place] = known;
    }
    return known;
  }

  /**
   * The driver takes seconds to compile the PTX, so that is only for where no machine code loads.
   */
  private long loadStepCode() {
    int device = (int) cuda.call(Cu.cuCtxGetDevice);
    Optional<byte[]> cubin =
        KernelCode.cubin(
            (int)
                cuda.call(
                    Cu.cuDeviceGetAttribute, DeviceAttribute.COMPUTE_CAPABILITY_MAJOR, device));
    try {
      if (cubin.isPresent()) {
        return loadImage(cubin.get());
      }
    } catch (PlatformException e) {
      if (e.is(CudaError.OUT_OF_MEMORY)) {
        throw e;
      }
    }
    return loadImage(KernelCode.ptx());
  }

  private long loadImage(byte[] image) {
    try (Frame frame = Frame.open(image.length)) {
      return cuda.call(Cu.cuModuleLoadData, frame.copyOf(image));
    }
  }

  /**
   * Left to its first launch, loading could wait for a kernel that waits for this one. Drivers from
   * before {@code cuFuncLoad} load a function when it is looked up.
   */
  private long loadedFunction(long module, String name) {
    long function = function(module, name);
    if (cuda.has(Cu.cuFuncLoad)) {
      cuda.call(Cu.cuFuncLoad, function);
    }
    return function;
  }

  private @Nullable StepModule find(long module) {
    for (StepModule known : stepModules) {
      if (known.module() == module) {
        return known;
      }
    }
    return null;
  }

  /** Returns what the handle stood for until now. */
  private synchronized @Nullable StepModule replace(long module, @Nullable StepModule entries) {
    StepModule old = find(module);
    List<StepModule> kept = new ArrayList<>();
    for (StepModule known : stepModules) {
      if (known.module() != module) {
        kept.add(known);
      }
    }
    if (entries != null) {
      kept.add(entries);
    }
    stepModules = kept.toArray(new StepModule[0]);
    return old;
  }
}
