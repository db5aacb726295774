package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.internal.Cu;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.ProcessView;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the driver knows of one process, and the checks with which its calls begin. */
final class DriverState {
  private static final int USUAL_QUEUES = 8;
  private static final int MOST_QUEUES = 32;

  final Client client;
  final SimDevices devices;
  final ProcessView view;
  final AddressSpace space;
  final TreeMap<Long, HostRegistration> registrations = new TreeMap<>();

  /** Primary contexts by ordinal. One keeps its handle when it is destroyed and made again. */
  final Map<Integer, SimContext> contexts = new TreeMap<>();

  /** The size of each range of addresses that is reserved for cuMem mappings, by its start. */
  final TreeMap<Long, SimCuMem.Reservation> reservations = new TreeMap<>();

  /** The captures under way, oldest first. */
  final List<Capture> captures = new ArrayList<>();

  /** The threads that are running host functions. */
  final Set<SimThread> callbackThreads = new HashSet<>();

  /** Contexts, streams, events, graphs, pools, modules and functions. */
  private final Map<Long, Object> handles = new HashMap<>();

  private long nextHandle;
  private boolean started;
  private boolean ended;

  DriverState(Client client, SimDevices devices, ProcessView view, AddressSpace space) {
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
  SimThread begin(Cu call, long question) {
    SimThread thread = load(call.name(), question);
    requireAllowed(thread);
    return thread;
  }

  private void requireAllowed(SimThread thread) {
    client.require(started, CudaError.NOT_INITIALIZED);
    client.require(
        callbackThreads.isEmpty() || !callbackThreads.contains(thread), CudaError.NOT_PERMITTED);
  }

  /** Fails an unsafe call if any capture restricts its thread, and invalidates all that do. */
  void refuseIfRestricted() {
    SimThread thread = client.thread();
    invalidate(capture -> capture.restricts(thread), CudaError.STREAM_CAPTURE_UNSUPPORTED);
  }

  /** Fails the call in progress if it conflicts with any capture, and invalidates each such one. */
  void invalidate(Predicate<Capture> conflicts, CudaError error) {
    boolean any = false;
    for (Capture capture : captures) {
      if (conflicts.test(capture)) {
        capture.invalidate();
        any = true;
      }
    }
    client.require(!any, error);
  }

  /** The failure of a call that was given a bad address, with the stacks of that memory's life. */
  PlatformException refuse(BadAccess access) {
    PlatformException failure = client.fail(CudaError.INVALID_VALUE);
    Stream.of(access.getSuppressed()).forEach(failure::addSuppressed);
    return failure;
  }

  /** The mapping that starts at an address. */
  <T> T mappingAt(long address, Class<T> type) {
    try {
      Mapping mapping = space.resolve(address);
      client.require(
          type.isInstance(mapping) && mapping.address() == address && !mapping.isMarkedFreed(),
          CudaError.INVALID_VALUE);
      return type.cast(mapping);
    } catch (BadAccess e) {
      throw refuse(e);
    }
  }

  /** Addresses for new memory. The seed decides whether they are those of memory that was freed. */
  long newAddress(long bytes) {
    return space.reserveOrReuse(bytes, client.scheduler().random());
  }

  SimThread begin(Cu call) {
    return begin(call, Scheduler.ACTS);
  }

  /** Begins a call that needs a current context that has not failed. */
  SimContext beginInContext(Cu call) {
    begin(call);
    return current().healthy();
  }

  /**
   * Begins a call on a stream whose context has not failed, and which no capture keeps from use.
   */
  SimStream beginOn(Cu call, long handle, long question) {
    begin(call, question);
    SimStream stream = SimStream.of(this, handle);
    stream.context.healthy();
    return stream.refuseIfImplicit();
  }

  /** The calling thread's context, failed or not. */
  SimContext current() {
    SimContext context = client.found(bound(), CudaError.INVALID_CONTEXT);
    client.require(context.isActive(), CudaError.CONTEXT_IS_DESTROYED);
    return context;
  }

  /** The calling thread's context, even if it has been destroyed. */
  @Nullable SimContext bound() {
    return find(client.thread().context(), SimContext.class);
  }

  /** Begins a call that looks at one argument before it looks whether the driver has started. */
  void beginUnlessZero(Cu call, long argument, CudaError ifZero) {
    beginUnlessZero(call, argument, ifZero, Scheduler.ACTS);
  }

  void beginUnlessZero(Cu call, long argument, CudaError ifZero, long question) {
    SimThread thread = load(call.name(), question);
    client.require(argument != 0, ifZero);
    requireAllowed(thread);
  }

  void start() {
    started = true;
  }

  SimDevice device(int ordinal) {
    client.require(ordinal >= 0 && ordinal < view.cudaDevices().size(), CudaError.INVALID_DEVICE);
    return devices.get(view.cudaDevices().get(ordinal));
  }

  /** Whether the process's cgroup lets it use a device, whatever its variables hide. */
  boolean mayUse(SimDevice device) {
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

  @Nullable HostRegistration registrationAt(long address) {
    var below = registrations.floorEntry(address);
    return below == null || address >= below.getValue().end() ? null : below.getValue();
  }

  /** The reserved range that holds an address, or an empty one. */
  DeviceMemory.Range reservationAt(long address) {
    var below = reservations.floorEntry(address);
    return below != null && address - below.getKey() < below.getValue().bytes()
        ? new DeviceMemory.Range(below.getKey(), below.getValue().bytes())
        : new DeviceMemory.Range(0, 0);
  }

  boolean hasEnded() {
    return ended;
  }

  void end() {
    ended = true;
    contexts.values().stream().filter(SimContext::isActive).forEach(SimContext::destroy);
  }
}
