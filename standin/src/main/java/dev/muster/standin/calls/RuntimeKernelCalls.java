package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.Kernels.Dim3;
import dev.muster.platform.Kernels.LaunchConfig;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Streams;
import dev.muster.platform.internal.Cu;
import dev.muster.standin.client.Pointer;
import dev.muster.standin.wire.ProgramChannel;
import dev.muster.standin.wire.ProgramOrder;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The kernels and variables that nvcc's code has registered, which go by their host addresses. */
final class RuntimeKernelCalls extends Calls {
  static final int ATTRIBUTES_BYTES = 52;
  static final int ATTRIBUTES_MAX_THREADS = 24;
  static final int ATTRIBUTES_MAX_DYNAMIC_SHARED = 44;
  private static final int SHARED_MEMORY_PER_BLOCK_OPTIN = 97;

  /** A kernel, or with a size a variable. */
  private record Symbol(String name, Pointer fatbin, long bytes) {}

  /** What a host address or a fatbin has become in a context. */
  private record Loaded(ContextLife context, long address) {}

  private static final class Registered {
    final Map<Long, Symbol> symbols = new ConcurrentHashMap<>();
    final Map<Loaded, Long> modules = new ConcurrentHashMap<>();
    final Map<Loaded, Long> variables = new ConcurrentHashMap<>();
    final Map<Loaded, Integer> sharedBytes = new ConcurrentHashMap<>();
  }

  private final Registered known = process.part(Registered.class, Registered::new);
  private final KernelCalls kernels = caller.group(KernelCalls.class);

  RuntimeKernelCalls(Caller caller) {
    super(caller);
  }

  @Also({"__cudaLaunchKernel", "cudaLaunchCooperativeKernel"})
  @Like(Cu.cuLaunchKernel)
  public void cudaLaunchKernel(
      long kernel, Dim3 grid, Dim3 block, Pointer arguments, long sharedBytes, long stream) {
    launch(
        kernel,
        new LaunchConfig(grid, block, Math.clamp(sharedBytes, -1, Integer.MAX_VALUE)),
        stream,
        arguments);
  }

  @Like(Cu.cuLaunchKernel)
  public void cudaLaunchKernelExC(Pointer config, long kernel, Pointer arguments) {
    launch(
        kernel,
        KernelCalls.shape(config),
        config.plus(KernelCalls.CONFIG_STREAM).getLong(),
        arguments);
  }

  @Like(Cu.cuModuleGetFunction)
  public void cudaGetFuncBySymbol(LongOut function, long kernel) {
    function.set(function(kernel));
  }

  /** It loads nothing: NCCL asks about every kernel of a fatbin of 200 MB. */
  @Like(Cu.cuModuleGetFunction)
  public void cudaFuncGetAttributes(Pointer attributes, long kernel) {
    symbol(kernel, RuntimeErrors.INVALID_DEVICE_FUNCTION);
    ByteBuffer struct = Pointer.newStruct(ATTRIBUTES_BYTES).position(ATTRIBUTES_MAX_THREADS);
    struct.putInt(KernelCalls.MOST_THREADS).putInt(KernelCalls.REGISTERS);
    struct.putInt(kernels.architecture()).putInt(kernels.architecture());
    struct.putInt(
        ATTRIBUTES_MAX_DYNAMIC_SHARED,
        known.sharedBytes.getOrDefault(here(kernel), KernelCalls.USUAL_SHARED_BYTES));
    attributes.write(struct);
  }

  @Like(Cu.cuFuncSetAttribute)
  public void cudaFuncSetAttribute(long kernel, int attribute, int value) {
    symbol(kernel, RuntimeErrors.INVALID_DEVICE_FUNCTION);
    if (attribute == KernelCalls.MAX_DYNAMIC_SHARED_SIZE_BYTES) {
      require(
          value >= 0
              && value
                  <= driver().attribute(SHARED_MEMORY_PER_BLOCK_OPTIN, driver().currentDevice()));
      known.sharedBytes.put(here(kernel), value);
    }
  }

  public void cudaFuncSetCacheConfig(long kernel, int preference) {
    symbol(kernel, RuntimeErrors.INVALID_DEVICE_FUNCTION);
  }

  @Like(Cu.cuModuleGetFunction)
  public void cudaGetSymbolAddress(LongOut address, long variable) {
    address.set(variable(variable, 0, 0));
  }

  public void cudaGetSymbolSize(LongOut bytes, long variable) {
    bytes.set(symbol(variable, RuntimeErrors.INVALID_SYMBOL).bytes);
  }

  @Like(Cu.cuMemcpy)
  public void cudaMemcpyToSymbol(long variable, long from, long bytes, long offset, int kind) {
    cudaMemcpyToSymbolAsync(variable, from, bytes, offset, kind, CopyCalls.SYNCHRONOUS);
  }

  @Like(Cu.cuMemcpyAsync)
  public void cudaMemcpyToSymbolAsync(
      long variable, long from, long bytes, long offset, int kind, long stream) {
    caller
        .group(CopyCalls.class)
        .copy(variable(variable, offset, bytes), from, bytes, kind, stream);
  }

  @Like(Cu.cuMemcpy)
  public void cudaMemcpyFromSymbol(long to, long variable, long bytes, long offset, int kind) {
    cudaMemcpyFromSymbolAsync(to, variable, bytes, offset, kind, CopyCalls.SYNCHRONOUS);
  }

  @Like(Cu.cuMemcpyAsync)
  public void cudaMemcpyFromSymbolAsync(
      long to, long variable, long bytes, long offset, int kind, long stream) {
    caller.group(CopyCalls.class).copy(to, variable(variable, offset, bytes), bytes, kind, stream);
  }

  private void launch(long kernel, LaunchConfig config, long stream, Pointer arguments) {
    long function = function(kernel);
    try {
      kernels.launch(function, config, stream, arguments, process.client.memory().at(0));
    } catch (PlatformException e) {
      // From CUDA 13 on, the runtime passes the driver's error on.
      boolean ofShape =
          e.is(CudaError.INVALID_VALUE) && config.sharedBytes() <= KernelCalls.USUAL_SHARED_BYTES;
      throw ofShape && library().major() < 13
          ? new Refused(RuntimeErrors.INVALID_CONFIGURATION)
          : e;
    }
  }

  private long function(long kernel) {
    Symbol symbol = symbol(kernel, RuntimeErrors.INVALID_DEVICE_FUNCTION);
    // Loading waits for the context's work, so it must hold no lock. A race loads a module twice.
    Loaded fatbin = here(symbol.fatbin.address());
    Long module = known.modules.get(fatbin);
    if (module == null) {
      module = caller.internally(() -> platform().kernels().load(CodeImages.read(symbol.fatbin)));
      known.modules.put(fatbin, module);
    }
    long function = kernels.function(module, symbol.name);
    Integer allowed = known.sharedBytes.get(here(kernel));
    if (allowed != null) {
      platform().kernels().allowSharedMemory(function, allowed);
    }
    return function;
  }

  /** The address of a part of a variable. Its initial value is in the code, which is not read. */
  private long variable(long onHost, long offset, long bytes) {
    long size = symbol(onHost, RuntimeErrors.INVALID_SYMBOL).bytes;
    if (size == 0) {
      throw new Refused(RuntimeErrors.INVALID_SYMBOL);
    }
    require(offset >= 0 && bytes >= 0 && bytes <= size - offset);
    return offset
        + known.variables.computeIfAbsent(here(onHost), _ -> caller.internally(() -> zeros(size)));
  }

  private long zeros(long bytes) {
    long words = (bytes + 3) / 4;
    long address = memory().allocate(4 * words);
    memory().fill(address, 0, words);
    streams().synchronize(Streams.DEFAULT);
    return address;
  }

  private Loaded here(long address) {
    return new Loaded(contextLife(), address);
  }

  private Symbol symbol(long onHost, int otherwise) {
    Symbol symbol = known.symbols.get(onHost);
    if (symbol == null) {
      Pointer record =
          process
              .client
              .memory()
              .at(caller.channel.ask(ProgramOrder.FIND_SYMBOL, ProgramChannel.NONE, onHost));
      if (record.isNull()) {
        throw new Refused(otherwise);
      }
      symbol =
          new Symbol(
              record.plus(8).follow().getText(),
              record.plus(16).follow(),
              record.plus(24).getLong());
      known.symbols.put(onHost, symbol);
    }
    return symbol;
  }
}
