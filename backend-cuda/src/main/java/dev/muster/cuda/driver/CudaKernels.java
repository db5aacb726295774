package dev.muster.cuda.driver;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.cuda.kernel.StepEncoding;
import dev.muster.platform.CudaError;
import dev.muster.platform.Kernels;
import dev.muster.platform.PlatformException;
import dev.muster.platform.StepList;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Modules and launches. */
final class CudaKernels implements Kernels {
  /** A module of the step kernel, with its two entries. */
  private record StepModule(long module, long shortEntry, long longEntry) {}

  private final Library<Cu> cuda;

  // Replaced whole, so that a launch takes no lock. It has about one element for each device.
  @SuppressWarnings("VolatileArrayField")
  private volatile StepModule[] stepModules = {};

  CudaKernels(Library<Cu> cuda) {
    this.cuda = cuda;
  }

  @Override
  public long load(String ptx) {
    long module = loadImage(ptx.getBytes(StandardCharsets.UTF_8));
    // The handle may be that of a step module which went with its context.
    replace(module, null);
    return module;
  }

  @Override
  public long loadSteps() {
    long module = loadImage(StepEncoding.ptx());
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
      cuda.run(Cu.MODULE_UNLOAD, module);
    } catch (PlatformException e) {
      replace(module, forgotten);
      throw e;
    }
  }

  @Override
  public long function(long module, String name) {
    try (Frame frame = Frame.openFor(name)) {
      return cuda.get(Cu.MODULE_GET_FUNCTION, module, frame.string(name));
    }
  }

  @Override
  public void launch(long function, int blocks, int threads, long stream, long... arguments) {
    int size = arguments.length * Long.BYTES;
    try (Frame frame = Frame.open(2L * size)) {
      long values = frame.buffer(size);
      long pointers = frame.buffer(size);
      for (int i = 0; i < arguments.length; i++) {
        long offset = (long) i * Long.BYTES;
        frame.putLong(values + offset, arguments[i]);
        frame.putLong(pointers + offset, values + offset);
      }
      launch(frame, function, blocks, threads, stream, size == 0 ? 0 : pointers);
    }
  }

  private void launch(
      Frame frame, long function, int blocks, int threads, long stream, long parameters) {
    frame.with(function).with(blocks).with(1).with(1).with(threads).with(1).with(1);
    cuda.call(Cu.LAUNCH_KERNEL, frame.with(0).with(stream).with(parameters).with(0));
  }

  @Override
  public void launchSteps(long module, StepList steps, long stream, long ticket) {
    StepModule entries = find(module);
    if (entries == null) {
      cuda.load(Cu.LAUNCH_KERNEL.function());
      throw cuda.failure(Cu.LAUNCH_KERNEL, CudaError.INVALID_HANDLE.code());
    }
    try (Frame frame = Frame.open()) {
      long[] words = frame.longs(StepEncoding.LONG_WORDS);
      int length = StepEncoding.encode(steps, ticket, words);
      long parameter = frame.buffer(StepEncoding.LONG_WORDS * Long.BYTES);
      frame.putLongs(parameter, words, length);
      long pointer = frame.buffer(Long.BYTES);
      frame.putLong(pointer, parameter);
      long entry = length <= StepEncoding.SHORT_WORDS ? entries.shortEntry() : entries.longEntry();
      launch(frame, entry, steps.blocks(), StepList.THREADS, stream, pointer);
    }
  }

  private long loadImage(byte[] image) {
    try (Frame frame = Frame.open(image.length)) {
      return cuda.get(Cu.MODULE_LOAD_DATA, frame.copyOf(image));
    }
  }

  /**
   * Left to its first launch, loading could wait for a kernel that waits for this one. Drivers from
   * before {@code cuFuncLoad} load a function when it is looked up.
   */
  private long loadedFunction(long module, String name) {
    long function = function(module, name);
    if (cuda.has(Cu.FUNC_LOAD)) {
      cuda.run(Cu.FUNC_LOAD, function);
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
