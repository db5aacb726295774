package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.ProcessView;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What the driver knows of one process, and the checks with which its calls begin. */
final class Session {
  private static final int USUAL_QUEUES = 8;
  private static final int MOST_QUEUES = 32;

  final Client client;
  final Devices devices;
  final ProcessView view;
  final AddressSpace space;
  final TreeMap<Long, Registration> registrations = new TreeMap<>();

  /** Primary contexts by ordinal. One keeps its handle when it is destroyed and made again. */
  final Map<Integer, Context> contexts = new TreeMap<>();

  /** Contexts, streams, modules and functions. */
  private final Map<Long, Object> handles = new HashMap<>();

  private long nextHandle;
  private boolean started;
  private boolean ended;

  Session(Client client, Devices devices, ProcessView view, AddressSpace space) {
    this.client = client;
    this.devices = devices;
    this.view = view;
    this.space = space;
    this.nextHandle = space.reserve(1L << 32);
  }

  /** Begins a call that needs only the library. */
  SimThread load(String call, long question) {
    SimThread thread = client.ask(call, question);
    CudaDriver driver = devices.machine.driver();
    if (driver.state() == CudaDriver.State.ABSENT) {
      throw new PlatformException(
          "dlopen",
          NativeError.Source.CUDA,
          CudaError.SHARED_OBJECT_INIT_FAILED.code(),
          "libcuda.so.1: cannot open shared object file: No such file or directory");
    }
    client.require(driver.has(call), CudaError.NOT_FOUND);
    return thread;
  }

  /** Begins a call that needs {@code cuInit}. */
  SimThread begin(String call, long question) {
    SimThread thread = load(call, question);
    client.require(started, CudaError.NOT_INITIALIZED);
    return thread;
  }

  SimThread begin(String call) {
    return begin(call, Scheduler.ACTS);
  }

  /** Begins a call that needs a current context that has not failed. */
  Context beginInContext(String call) {
    begin(call);
    return current().healthy();
  }

  /** The calling thread's context, failed or not. */
  Context current() {
    Context context = client.found(bound(), CudaError.INVALID_CONTEXT);
    client.require(context.isActive(), CudaError.CONTEXT_IS_DESTROYED);
    return context;
  }

  /** The calling thread's context, even if it has been destroyed. */
  @Nullable Context bound() {
    return find(client.thread().context(), Context.class);
  }

  /** Begins a call that works with no current context, but not with a destroyed one. */
  void beginInAnyContext(String call) {
    begin(call);
    if (bound() != null) {
      current();
    }
  }

  /** Begins a call that looks at one argument before it looks whether the driver has started. */
  void beginUnlessZero(String call, long argument, CudaError ifZero) {
    load(call, Scheduler.ACTS);
    client.require(argument != 0, ifZero);
    client.require(started, CudaError.NOT_INITIALIZED);
  }

  void start() {
    started = true;
  }

  Device device(int ordinal) {
    client.require(ordinal >= 0 && ordinal < view.cudaDevices().size(), CudaError.INVALID_DEVICE);
    return devices.get(view.cudaDevices().get(ordinal));
  }

  /** Whether the process's cgroup lets it use a device, whatever its variables hide. */
  boolean mayUse(Device device) {
    return view.container().devices().map(allowed -> allowed.contains(device.index)).orElse(true);
  }

  int hardwareQueues() {
    String text = view.environment().getOrDefault("CUDA_DEVICE_MAX_CONNECTIONS", "").strip();
    int count = !text.isEmpty() && text.matches("[0-9]{1,9}") ? Integer.parseInt(text) : 0;
    return count == 0 ? USUAL_QUEUES : Math.min(count, MOST_QUEUES);
  }

  long newHandle() {
    nextHandle += 16;
    return nextHandle;
  }

  void publish(long handle, Object object) {
    handles.put(handle, object);
  }

  void withdraw(long handle) {
    handles.remove(handle);
  }

  <T> @Nullable T find(long handle, Class<T> type) {
    Object object = handles.get(handle);
    return type.isInstance(object) ? type.cast(object) : null;
  }

  /** The object behind a handle. Real handles are pointers, so a wrong one may crash the driver. */
  <T> T get(long handle, Class<T> type, String noun, CudaError otherwise) {
    T object = find(handle, type);
    if (object == null && handle != 0) {
      client.undefined("was given 0x" + Long.toHexString(handle) + ", which is no live " + noun);
    }
    return client.found(object, otherwise);
  }

  <T> T get(long handle, Class<T> type, String noun) {
    return get(handle, type, noun, CudaError.INVALID_HANDLE);
  }

  @Nullable Registration registrationAt(long address) {
    var below = registrations.floorEntry(address);
    return below == null || address >= below.getValue().end() ? null : below.getValue();
  }

  boolean hasEnded() {
    return ended;
  }

  void end() {
    ended = true;
    contexts.values().stream().filter(Context::isActive).forEach(Context::destroy);
  }
}
