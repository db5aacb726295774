package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.Kernels;
import dev.muster.platform.Resource;
import dev.muster.platform.StepList;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Modules and launches. PTX is read only for its version and the names of its entries. */
final class SimKernels implements Kernels {
  private static final Pattern VERSION = Pattern.compile("\\.version\\s+(\\d{1,2})\\.(\\d)");
  private static final Pattern ENTRY = Pattern.compile("\\.entry\\s+([\\w$%]+)");
  private static final int MOST_THREADS = 1024;

  /** {@code functions} has the handle of each entry; the step kernel's module has none. */
  private record Code(
      Context context, long handle, boolean steps, Map<String, Long> functions, Account.Entry entry)
      implements Owned {
    @Override
    public void destroy() {
      context.session.withdraw(handle);
      functions.values().forEach(context.session::withdraw);
    }
  }

  private record Entry(Context context, String name) {}

  private final Session session;
  private final Client client;
  private final Map<String, KernelStandIn> standIns;

  SimKernels(Session session, Map<String, KernelStandIn> standIns) {
    this.session = session;
    this.client = session.client;
    this.standIns = standIns;
  }

  @Override
  public long load(String ptx) {
    Context context = session.beginInContext("cuModuleLoadData");
    List<String> names = ENTRY.matcher(ptx).results().map(match -> match.group(1)).toList();
    Matcher version = VERSION.matcher(ptx);
    if (version.find()) {
      // PTX 7.0 came with CUDA 11.0, and the two have gone up together since.
      int needed =
          1000 * (Integer.parseInt(version.group(1)) + 4) + 10 * Integer.parseInt(version.group(2));
      client.require(
          needed <= session.devices.machine.driver().version(), CudaError.UNSUPPORTED_PTX_VERSION);
    }
    boolean whole = ptx.chars().map(c -> c == '{' ? 1 : c == '}' ? -1 : 0).sum() == 0;
    client.require(
        whole && !names.isEmpty(),
        ptx.contains(".version") ? CudaError.INVALID_PTX : CudaError.INVALID_IMAGE);
    return install(context, false, names);
  }

  @Override
  public long loadSteps() {
    return install(session.beginInContext("cuModuleLoadData"), true, List.of());
  }

  private long install(Context context, boolean steps, List<String> names) {
    context.engine.awaitAll();
    context.healthy();
    var functions = new TreeMap<String, Long>();
    for (String name : names) {
      long function = functions.computeIfAbsent(name, _ -> session.newHandle());
      session.publish(function, new Entry(context, name));
    }
    long handle = session.newHandle();
    var code =
        new Code(context, handle, steps, functions, client.acquire(Resource.MODULE, handle, 0, ""));
    session.publish(handle, code);
    context.own(code);
    return handle;
  }

  @Override
  public void unload(long module) {
    session.begin("cuModuleUnload");
    Code code = session.get(module, Code.class, "module");
    code.context.releaseWhenIdle(code, () -> code.context.release(code), CudaError.INVALID_HANDLE);
  }

  @Override
  public long function(long module, String name) {
    session.begin("cuModuleGetFunction");
    Code code = session.get(module, Code.class, "module");
    code.context.healthy();
    client.require(!name.isEmpty(), CudaError.INVALID_VALUE);
    return client.found(code.functions.get(name), CudaError.NOT_FOUND);
  }

  @Override
  public void launch(long function, int blocks, int threads, long stream, long... arguments) {
    SimStream target = beginLaunch(stream);
    Entry entry = session.get(function, Entry.class, "function");
    client.require(entry.context == target.context, CudaError.INVALID_HANDLE);
    client.require(blocks > 0 && threads > 0 && threads <= MOST_THREADS, CudaError.INVALID_VALUE);
    KernelStandIn standIn = standIns.get(entry.name);
    if (standIn == null) {
      throw new IllegalStateException(
          "the simulator cannot run the PTX of kernel "
              + entry.name
              + "; give it a stand-in with Scenario.kernel, or without the harness"
              + " Simulation.Builder.kernel");
    }
    long[] copy = arguments.clone();
    target.submit(on -> new UserKernel(on, entry.name, standIn, blocks, threads, copy));
    client.thread().published();
  }

  @Override
  public void launchSteps(long module, StepList steps, long stream, long ticket) {
    SimStream target = beginLaunch(stream);
    Code code = session.get(module, Code.class, "module");
    client.require(code.steps && code.context == target.context, CudaError.INVALID_HANDLE);
    Optional<String> flaw = StepKernel.flaw(steps);
    flaw.ifPresent(client::undefined);
    client.require(flaw.isEmpty(), CudaError.INVALID_VALUE);
    target.submit(on -> new StepKernel(on, steps, ticket));
    client.thread().published();
  }

  private SimStream beginLaunch(long handle) {
    session.begin("cuLaunchKernel");
    SimStream stream = SimStream.of(session, handle);
    stream.context.awaitReleases();
    stream.context.healthy();
    return stream;
  }
}
