package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.Kernels;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Resource;
import dev.muster.platform.StepList;
import dev.muster.platform.internal.Cu;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.machine.UsualAttributes;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Modules and launches. */
final class SimKernels implements Kernels {
  private static final int MOST_THREADS = 1024;
  private static final int MOST_THREADS_DEEP = 64;
  private static final int MOST_BLOCKS_HIGH = 65_535;
  private static final int USUAL_SHARED_BYTES = 48 * 1024;

  /** A module. The step kernel's has no image. */
  private static final class Code implements Owned {
    final SimContext context;
    final long handle;
    final @Nullable CodeImage image;
    final Map<String, Long> functions = new TreeMap<>();
    private final Account.Entry entry;

    Code(SimContext context, @Nullable CodeImage image) {
      this.context = context;
      this.handle = context.driverState.newHandle();
      this.image = image;
      this.entry = context.driverState.client.acquire(Resource.MODULE, handle, 0, "");
    }

    @Override
    public Account.Entry entry() {
      return entry;
    }

    @Override
    public void destroy() {
      context.driverState.withdraw(handle);
      functions.values().forEach(context.driverState::withdraw);
    }
  }

  private static final class Kernel {
    final SimContext context;
    final String name;
    final Optional<List<Integer>> parameterSizes;
    int mostSharedBytes = USUAL_SHARED_BYTES;

    Kernel(SimContext context, String name, Optional<List<Integer>> parameterSizes) {
      this.context = context;
      this.name = name;
      this.parameterSizes = parameterSizes;
    }
  }

  private final DriverState driverState;
  private final Client client;
  private final Function<String, @Nullable KernelStandIn> standIns;

  SimKernels(DriverState driverState, Function<String, @Nullable KernelStandIn> standIns) {
    this.driverState = driverState;
    this.client = driverState.client;
    this.standIns = standIns;
  }

  @Override
  public long load(byte[] image) {
    SimContext context = driverState.beginInContext(Cu.cuModuleLoadData);
    try {
      return install(
          context,
          CodeImage.read(
              image, context.device.spec, driverState.devices.machine.driver().version()));
    } catch (CodeImage.Refused e) {
      throw new PlatformException(
          Cu.cuModuleLoadData.name(),
          e.error.source(),
          e.error.code(),
          String.valueOf(e.getMessage()));
    }
  }

  @Override
  public long loadSteps() {
    return install(driverState.beginInContext(Cu.cuModuleLoadData), null);
  }

  private long install(SimContext context, @Nullable CodeImage image) {
    context.queues.awaitAll();
    context.healthy();
    var code = new Code(context, image);
    driverState.publish(code.handle, code);
    context.own(code);
    return code.handle;
  }

  @Override
  public void unload(long module) {
    driverState.begin(Cu.cuModuleUnload);
    Code code = driverState.get(module, Code.class, "module");
    driverState.refuseIfRestricted();
    code.context.releaseWhenIdle(code, () -> code.context.release(code), CudaError.INVALID_HANDLE);
  }

  @Override
  public long function(long module, String name) {
    driverState.begin(Cu.cuModuleGetFunction);
    Code code = driverState.get(module, Code.class, "module");
    code.context.healthy();
    client.require(!name.isEmpty(), CudaError.INVALID_VALUE);
    CodeImage image = client.found(code.image, CudaError.NOT_FOUND);
    client.require(image.isOpaque() || image.kernels().containsKey(name), CudaError.NOT_FOUND);
    return code.functions.computeIfAbsent(
        name,
        _ -> {
          long handle = driverState.newHandle();
          driverState.publish(
              handle,
              new Kernel(code.context, name, image.kernels().getOrDefault(name, Optional.empty())));
          return handle;
        });
  }

  @Override
  public List<Integer> parameterSizes(long function) {
    driverState.begin(Cu.cuFuncGetParamInfo, Scheduler.NEUTRAL);
    client.require(function != 0, CudaError.INVALID_VALUE);
    return kernel(function)
        .parameterSizes
        .orElseThrow(
            () ->
                new PlatformException(
                    Cu.cuFuncGetParamInfo.name(),
                    NativeError.Source.CUDA,
                    CudaError.NOT_SUPPORTED.code(),
                    "the simulator cannot read compressed code; build it with nvcc --no-compress"));
  }

  @Override
  public void allowSharedMemory(long function, int bytes) {
    driverState.begin(Cu.cuFuncSetAttribute);
    Kernel kernel = kernel(function);
    client.require(
        bytes >= 0 && bytes <= UsualAttributes.mostSharedBytes(kernel.context.device.spec),
        CudaError.INVALID_VALUE);
    kernel.mostSharedBytes = bytes;
  }

  @Override
  public void launch(long function, LaunchConfig config, long stream, List<byte[]> arguments) {
    SimStream target = beginLaunch(stream);
    Kernel kernel = kernel(function);
    client.require(kernel.context == target.context, CudaError.INVALID_HANDLE);
    client.require(fits(config, kernel), CudaError.INVALID_VALUE);
    kernel.parameterSizes.ifPresent(sizes -> checkArguments(kernel, sizes, arguments));
    KernelStandIn standIn = standIns.apply(kernel.name);
    if (standIn == null) {
      throw new IllegalStateException(
          "the simulator cannot run the code of kernel "
              + kernel.name
              + "; give it a stand-in with Scenario.kernel, or without the harness"
              + " Simulation.Builder.kernel. KernelStandIn.NOTHING.reads(0).writes(1) is enough"
              + " to find races");
    }
    List<byte[]> copy = arguments.stream().map(byte[]::clone).toList();
    target.submit(on -> new UserKernel(on, kernel.name, standIn, config, copy));
    client.thread().published();
  }

  private static boolean fits(LaunchConfig config, Kernel kernel) {
    Dim3 grid = config.grid();
    Dim3 block = config.block();
    return grid.x() > 0
        && isWithin(grid.y(), MOST_BLOCKS_HIGH)
        && isWithin(grid.z(), MOST_BLOCKS_HIGH)
        && isWithin(block.x(), MOST_THREADS)
        && isWithin(block.y(), MOST_THREADS)
        && isWithin(block.z(), MOST_THREADS_DEEP)
        && block.x() * block.y() * block.z() <= MOST_THREADS
        && config.sharedBytes() >= 0
        && config.sharedBytes() <= kernel.mostSharedBytes;
  }

  private static boolean isWithin(int size, int most) {
    return size > 0 && size <= most;
  }

  /** The driver cannot check this: it reads as many arguments and bytes as the kernel has. */
  private void checkArguments(Kernel kernel, List<Integer> sizes, List<byte[]> arguments) {
    if (arguments.size() != sizes.size()) {
      client.undefined(
          "gave %d arguments to kernel %s, which takes %d"
              .formatted(arguments.size(), kernel.name, sizes.size()));
      client.require(arguments.size() > sizes.size(), CudaError.INVALID_VALUE);
    }
    for (int i = 0; i < sizes.size(); i++) {
      if (arguments.get(i).length < sizes.get(i)) {
        client.undefined(
            "gave %d bytes as argument %d of kernel %s, which takes %d"
                .formatted(arguments.get(i).length, i, kernel.name, sizes.get(i)));
      }
    }
  }

  @Override
  public void launchSteps(long module, StepList steps, long stream, long ticket) {
    SimStream target = beginLaunch(stream);
    Code code = driverState.get(module, Code.class, "module");
    client.require(code.image == null && code.context == target.context, CudaError.INVALID_HANDLE);
    Optional<String> flaw = StepKernel.flaw(steps);
    flaw.ifPresent(client::undefined);
    client.require(flaw.isEmpty(), CudaError.INVALID_VALUE);
    target.submit(on -> new StepKernel(on, steps, ticket));
    client.thread().launchedCollective();
    client.thread().published();
  }

  private SimStream beginLaunch(long handle) {
    driverState.begin(Cu.cuLaunchKernel);
    SimStream stream = SimStream.of(driverState, handle);
    stream.context.awaitReleases();
    stream.context.healthy();
    stream.requireValidCapture();
    return stream.refuseIfImplicit();
  }

  private Kernel kernel(long function) {
    Kernel kernel = driverState.get(function, Kernel.class, "function");
    kernel.context.healthy();
    return kernel;
  }
}
