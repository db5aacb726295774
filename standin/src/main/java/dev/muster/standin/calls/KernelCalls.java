package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Kernels;
import dev.muster.platform.Kernels.Dim3;
import dev.muster.platform.Kernels.LaunchConfig;
import dev.muster.platform.PlatformException;
import dev.muster.platform.internal.Cu;
import dev.muster.standin.client.Pointer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The driver's modules and launches. */
final class KernelCalls extends Calls {
  static final int CONFIG_BLOCK = 12;
  static final int CONFIG_SHARED = 24;
  static final int CONFIG_STREAM = 32;
  static final int MOST_THREADS = 1024;
  static final int MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
  static final int USUAL_SHARED_BYTES = 48 * 1024;
  static final int REGISTERS = 32;

  private static final int MAX_THREADS_PER_BLOCK = 0;
  private static final int NUM_REGS = 4;
  private static final int PTX_VERSION = 5;
  private static final int BINARY_VERSION = 6;
  private static final int THREADS_PER_MULTIPROCESSOR = 39;
  private static final int BLOCKS_PER_MULTIPROCESSOR = 106;

  /** An entry of Muster's own kernel, which the simulator runs itself. */
  private record StepEntry(long module, int words) {}

  private static final class Functions {
    final Set<Long> stepModules = ConcurrentHashMap.newKeySet();
    final Map<Long, StepEntry> stepEntries = new ConcurrentHashMap<>();
    final Map<Long, String> names = new ConcurrentHashMap<>();
  }

  private final Functions known = process.part(Functions.class, Functions::new);

  KernelCalls(Caller caller) {
    super(caller);
  }

  @Also("cuModuleLoadFatBinary")
  public void cuModuleLoadData(LongOut module, Pointer image) {
    byte[] code = CodeImages.read(image);
    String text = new String(code, StandardCharsets.ISO_8859_1);
    if (StepDecoding.ENTRIES.keySet().stream().allMatch(text::contains)) {
      long steps = kernels().loadSteps();
      known.stepModules.add(steps);
      module.set(steps);
    } else {
      module.set(kernels().load(code));
    }
  }

  @Like(Cu.cuModuleLoadData)
  public void cuModuleLoadDataEx(
      LongOut module, Pointer image, int count, Pointer options, Pointer values) {
    cuModuleLoadData(module, image);
  }

  @Like(Cu.cuModuleLoadData)
  public void cuModuleLoad(LongOut module, String path) {
    try {
      module.set(
          kernels()
              .load(
                  Files.readAllBytes(
                      Path.of("/proc/" + process.client.pid() + "/cwd").resolve(path))));
    } catch (IOException | InvalidPathException _) {
      throw new Refused(CudaError.FILE_NOT_FOUND);
    }
  }

  public void cuModuleUnload(long module) {
    kernels().unload(module);
  }

  public void cuModuleGetFunction(LongOut function, long module, String name) {
    Integer words = StepDecoding.ENTRIES.get(name);
    if (words != null && known.stepModules.contains(module)) {
      long handle = process.newHandle();
      known.stepEntries.put(handle, new StepEntry(module, words));
      function.set(handle);
    } else {
      function.set(function(module, name));
    }
  }

  public void cuFuncLoad(long function) {
    require(
        known.names.containsKey(function) || known.stepEntries.containsKey(function),
        CudaError.INVALID_HANDLE);
  }

  public void cuFuncGetParamInfo(long function, long index, LongOut offset, Pointer bytes) {
    List<Integer> sizes = kernels().parameterSizes(function);
    require(index >= 0 && index < sizes.size());
    offset.set(KernelArguments.offsets(sizes)[(int) index]);
    bytes.offerLong(sizes.get((int) index));
  }

  public void cuFuncSetAttribute(long function, int attribute, int value) {
    if (attribute == MAX_DYNAMIC_SHARED_SIZE_BYTES) {
      kernels().allowSharedMemory(function, value);
    } else {
      cuFuncLoad(function);
    }
  }

  /** No instruction is read, so these are the answers for a small kernel. */
  public void cuFuncGetAttribute(IntOut value, int attribute, long function) {
    cuFuncLoad(function);
    value.set(
        switch (attribute) {
          case MAX_THREADS_PER_BLOCK -> MOST_THREADS;
          case NUM_REGS -> REGISTERS;
          case PTX_VERSION, BINARY_VERSION -> architecture();
          case MAX_DYNAMIC_SHARED_SIZE_BYTES -> USUAL_SHARED_BYTES;
          default -> 0;
        });
  }

  @Also("cudaOccupancyMaxActiveBlocksPerMultiprocessor")
  public void cuOccupancyMaxActiveBlocksPerMultiprocessor(
      IntOut blocks, long function, int threads, long sharedBytes) {
    require(threads > 0);
    int device = driver().currentDevice();
    blocks.set(
        Math.min(
            driver().attribute(BLOCKS_PER_MULTIPROCESSOR, device),
            driver().attribute(THREADS_PER_MULTIPROCESSOR, device) / threads));
  }

  @Also("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
  public void cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
      IntOut blocks, long function, int threads, long sharedBytes, int flags) {
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, sharedBytes);
  }

  public void cuLaunchKernel(
      long function,
      int gridX,
      int gridY,
      int gridZ,
      int blockX,
      int blockY,
      int blockZ,
      int sharedBytes,
      long stream,
      Pointer arguments,
      Pointer extra) {
    var config =
        new LaunchConfig(
            new Dim3(gridX, gridY, gridZ), new Dim3(blockX, blockY, blockZ), sharedBytes);
    launch(function, config, stream, arguments, extra);
  }

  /** Its attributes, such as clusters, change nothing that the simulator models. */
  @Like(Cu.cuLaunchKernel)
  public void cuLaunchKernelEx(Pointer config, long function, Pointer arguments, Pointer extra) {
    launch(function, shape(config), config.plus(CONFIG_STREAM).getLong(), arguments, extra);
  }

  long function(long module, String name) {
    long function = kernels().function(module, name);
    known.names.put(function, name);
    return function;
  }

  void launch(long function, LaunchConfig config, long stream, Pointer arguments, Pointer extra) {
    StepEntry steps = known.stepEntries.get(function);
    if (steps != null) {
      LongBuffer words = arguments.follow().struct(steps.words * Long.BYTES).asLongBuffer();
      kernels()
          .launchSteps(
              steps.module,
              StepDecoding.decode(words),
              stream(stream),
              words.get(StepDecoding.TICKET));
      return;
    }
    kernels().launch(function, config, stream(stream), values(function, arguments, extra));
  }

  int architecture() {
    int device = driver().currentDevice();
    return 10 * driver().attribute(DeviceAttribute.COMPUTE_CAPABILITY_MAJOR, device)
        + driver().attribute(DeviceAttribute.COMPUTE_CAPABILITY_MINOR, device);
  }

  /** The start of the driver's and the runtime's launch configurations, which are alike. */
  static LaunchConfig shape(Pointer config) {
    return new LaunchConfig(
        dim3(config), dim3(config.plus(CONFIG_BLOCK)), config.plus(CONFIG_SHARED).getInt());
  }

  static Dim3 dim3(Pointer struct) {
    ByteBuffer sizes = struct.struct(3 * Integer.BYTES);
    return new Dim3(sizes.getInt(), sizes.getInt(), sizes.getInt());
  }

  /** The bytes of a launch's arguments; none if it will fail anyway, or if nothing needs them. */
  private List<byte[]> values(long function, Pointer arguments, Pointer extra) {
    String name = known.names.get(function);
    if (name == null) {
      return List.of();
    }
    try {
      return KernelArguments.read(kernels().parameterSizes(function), arguments, extra);
    } catch (PlatformException e) {
      if (!e.is(CudaError.NOT_SUPPORTED) || process.machine.given(name).isEmpty()) {
        return List.of();
      }
      process.machine.advise(
          "Kernel "
              + name
              + " is compressed, so its stand-in gets other bytes above each argument's own. Cast the arguments, or build with nvcc --no-compress.");
      return KernelArguments.readUnsized(arguments);
    }
  }

  private Kernels kernels() {
    return platform().kernels();
  }
}
