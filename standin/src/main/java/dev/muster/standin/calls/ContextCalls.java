package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.Resource;
import dev.muster.platform.internal.Cu;
import dev.muster.standin.client.Pointer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Contexts and peer access. The simulator has only primary contexts, so cuCtxCreate gives one. */
final class ContextCalls extends Calls {
  private static final int API_VERSION = 3020;
  private static final int HIGHEST_PRIORITY = -5;

  /** By their numbers: a thread's stack, printf's buffer, the heap, and four of no interest. */
  private static final List<Long> USUAL_LIMITS =
      List.of(1024L, 1L << 20, 8L << 20, 2L, 2048L, 64L, 0L);

  /** What programs set and read back, and which changes nothing in the simulator. */
  private static final class Settings {
    final Map<Integer, Integer> flags = new ConcurrentHashMap<>();
    final Map<List<Integer>, Long> limits = new ConcurrentHashMap<>();
  }

  private final Settings settings = process.part(Settings.class, Settings::new);

  ContextCalls(Caller caller) {
    super(caller);
  }

  /** Those of these calls that need a context ask for it. */
  @Override
  void enterRuntime() {
    caller.group(DeviceCalls.class).enterRuntime();
  }

  public void cuDevicePrimaryCtxRetain(LongOut context, int device) {
    context.set(retain(device));
    process.ledger().add(Resource.CONTEXT, device, caller.callSite("acquired"));
  }

  @Also("cuDevicePrimaryCtxRelease")
  public void cuDevicePrimaryCtxRelease_v2(int device) {
    driver().releasePrimaryContext(device);
    if (!process.ledger().remove(Resource.CONTEXT, device)) {
      process.runtimeContexts.remove(device);
    }
    if (references(device) == 0) {
      forget(device);
    }
  }

  @Also("cuDevicePrimaryCtxReset")
  @Like(Cu.cuDevicePrimaryCtxRelease)
  public void cuDevicePrimaryCtxReset_v2(int device) {
    process.driver().resetContext(driver().device(device));
    forget(device);
  }

  public void cuDevicePrimaryCtxGetState(int device, IntOut flags, IntOut active) {
    flags.set(settings.flags.getOrDefault(driver().device(device), 0));
    active.set(references(device) > 0);
  }

  @Also("cuDevicePrimaryCtxSetFlags")
  public void cuDevicePrimaryCtxSetFlags_v2(int device, int flags) {
    settings.flags.put(driver().device(device), flags);
  }

  @Like(Cu.cuDevicePrimaryCtxRetain)
  public void cuCtxCreate_v2(LongOut context, int flags, int device) {
    cuDevicePrimaryCtxRetain(context, device);
    settings.flags.put(device, flags);
    cuCtxPushCurrent_v2(context.pointer().getLong());
  }

  @Like(Cu.cuDevicePrimaryCtxRetain)
  public void cuCtxCreate_v3(
      LongOut context, Pointer affinities, int count, int flags, int device) {
    cuCtxCreate_v2(context, flags, device);
  }

  @Like(Cu.cuDevicePrimaryCtxRetain)
  public void cuCtxCreate_v4(LongOut context, Pointer parameters, int flags, int device) {
    cuCtxCreate_v2(context, flags, device);
  }

  @Like(Cu.cuDevicePrimaryCtxRelease)
  public void cuCtxDestroy_v2(long context) {
    int device = deviceOf(context);
    if (references(device) == 1) {
      cuDevicePrimaryCtxReset_v2(device);
    }
    cuDevicePrimaryCtxRelease_v2(device);
    if (driver().currentContext() == context) {
      pop();
    }
  }

  public void cuCtxGetCurrent(LongOut context) {
    context.set(driver().currentContext());
  }

  public void cuCtxSetCurrent(long context) {
    if (context == 0) {
      pop();
    } else {
      driver().setCurrentContext(context);
    }
  }

  @Like(Cu.cuCtxSetCurrent)
  public void cuCtxPushCurrent_v2(long context) {
    long before = driver().currentContext();
    require(context != 0);
    driver().setCurrentContext(context);
    if (before != 0) {
      caller.pushedContexts.push(before);
    }
  }

  public void cuCtxPopCurrent_v2(Pointer context) {
    long current = driver().currentContext();
    require(current != 0, CudaError.INVALID_CONTEXT);
    pop();
    context.offerLong(current);
  }

  public void cuCtxGetDevice(IntOut device) {
    device.set(driver().currentDevice());
  }

  public void cuCtxGetDevice_v2(IntOut device, long context) {
    device.set(context == 0 ? driver().currentDevice() : deviceOf(context));
  }

  public void cuCtxGetApiVersion(long context, IntOut version) {
    cuCtxGetDevice_v2(version, context);
    version.set(API_VERSION);
  }

  @Also("cudaGetDeviceFlags")
  public void cuCtxGetFlags(IntOut flags) {
    flags.set(settings.flags.getOrDefault(device(), 0));
  }

  public void cudaSetDeviceFlags(int flags) {
    settings.flags.put(device(), flags);
  }

  @Also("cudaDeviceSetLimit")
  public void cuCtxSetLimit(int limit, long value) {
    settings.limits.put(limitOf(limit), value);
  }

  @Also("cudaDeviceGetLimit")
  public void cuCtxGetLimit(LongOut value, int limit) {
    List<Integer> key = limitOf(limit);
    value.set(settings.limits.getOrDefault(key, USUAL_LIMITS.get(limit)));
  }

  @Also("cudaDeviceGetStreamPriorityRange")
  public void cuCtxGetStreamPriorityRange(Pointer least, Pointer greatest) {
    least.offerInt(0);
    greatest.offerInt(HIGHEST_PRIORITY);
  }

  @Also({"cudaDeviceSynchronize", "cudaThreadSynchronize"})
  public void cuCtxSynchronize() {
    if (library().isRuntime()) {
      bindRuntime();
    }
    streams().synchronizeAll();
  }

  public void cuCtxSynchronize_v2(long context) {
    long before = driver().currentContext();
    driver().setCurrentContext(context == 0 ? before : context);
    try {
      streams().synchronizeAll();
    } finally {
      driver().setCurrentContext(before);
    }
  }

  public void cuCtxEnablePeerAccess(long peer, int flags) {
    require(flags == 0);
    driver().enablePeerAccess(peer);
  }

  public void cuCtxDisablePeerAccess(long peer) {
    driver().disablePeerAccess(peer);
  }

  @Like(Cu.cuDevicePrimaryCtxRetain)
  public void cudaSetDevice(int device) {
    driver().setCurrentContext(runtimeContext(device));
  }

  @Like(Cu.cuCtxGetDevice)
  public void cudaGetDevice(IntOut device) {
    device.set(device());
  }

  @Like(Cu.cuDevicePrimaryCtxRelease)
  public void cudaDeviceReset() {
    int device = device();
    cuDevicePrimaryCtxReset_v2(device);
    if (process.runtimeContexts.remove(device) != null) {
      driver().releasePrimaryContext(device);
    }
  }

  @Like(Cu.cuCtxEnablePeerAccess)
  public void cudaDeviceEnablePeerAccess(int peer, int flags) {
    bindRuntime();
    cuCtxEnablePeerAccess(runtimeContext(peer), flags);
  }

  @Like(Cu.cuCtxDisablePeerAccess)
  public void cudaDeviceDisablePeerAccess(int peer) {
    bindRuntime();
    cuCtxDisablePeerAccess(runtimeContext(peer));
  }

  /** Makes sure that the thread has a live context, as the runtime does, and returns its device. */
  int bindRuntime() {
    long current = driver().currentContext();
    int device = process.contextDevices.getOrDefault(current, 0);
    if (runtimeContext(device) != current) {
      cudaSetDevice(device);
    }
    return device;
  }

  private long runtimeContext(int device) {
    return process.runtimeContexts.computeIfAbsent(
        device, _ -> caller.internally(() -> retain(device)));
  }

  private long retain(int device) {
    process.machine.catchUp(process);
    long context = driver().retainPrimaryContext(device);
    process.contextDevices.put(context, device);
    return context;
  }

  /** The thread's device, which for the runtime is 0 until one is set. */
  private int device() {
    return library().isRuntime() ? caller.device().orElse(0) : driver().currentDevice();
  }

  private int deviceOf(long context) {
    return found(process.contextDevices.get(context), CudaError.INVALID_CONTEXT);
  }

  private long references(int device) {
    return process.ledger().count(Resource.CONTEXT, device)
        + (process.runtimeContexts.containsKey(device) ? 1 : 0);
  }

  /** Notes that all that a context owned has gone. */
  private void forget(int device) {
    process.contextLives.merge(device, 1, Integer::sum);
  }

  private void pop() {
    Long beneath = caller.pushedContexts.poll();
    driver().setCurrentContext(beneath == null ? 0 : beneath);
  }

  private List<Integer> limitOf(int limit) {
    require(limit >= 0 && limit < USUAL_LIMITS.size(), CudaError.UNSUPPORTED_LIMIT);
    return List.of(device(), limit);
  }
}
