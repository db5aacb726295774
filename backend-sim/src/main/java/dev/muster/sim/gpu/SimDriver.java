package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.Driver;
import dev.muster.platform.internal.Cu;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import java.util.UUID;

/** Loading, devices, contexts and peer access. */
final class SimDriver implements Driver {
  private final Session session;
  private final Client client;
  private final Machine machine;

  SimDriver(Session session) {
    this.session = session;
    this.client = session.client;
    this.machine = session.devices.machine;
  }

  @Override
  public String load() {
    session.load("dlopen", Scheduler.ACTS);
    return "/usr/lib/x86_64-linux-gnu/libcuda.so." + machine.driver().release();
  }

  @Override
  public boolean has(String symbol) {
    session.load("dlsym", Scheduler.PRIVATE);
    return symbol.startsWith("cu") && machine.driver().has(symbol);
  }

  @Override
  public void init(int flags) {
    session.load(Cu.cuInit.name(), Scheduler.ACTS);
    client.require(flags == 0, CudaError.INVALID_VALUE);
    client.require(
        machine.driver().state() != CudaDriver.State.FABRIC_MANAGER_STOPPED,
        CudaError.SYSTEM_NOT_READY);
    client.require(
        machine.driver().state() == CudaDriver.State.WORKING, CudaError.SYSTEM_DRIVER_MISMATCH);
    client.require(!session.view.cudaDevices().isEmpty(), CudaError.NO_DEVICE);
    session.start();
  }

  @Override
  public int version() {
    session.load(Cu.cuDriverGetVersion.name(), Scheduler.NEUTRAL);
    return machine.driver().version();
  }

  @Override
  public int deviceCount() {
    session.begin(Cu.cuDeviceGetCount, Scheduler.NEUTRAL);
    return session.view.cudaDevices().size();
  }

  @Override
  public int device(int ordinal) {
    query(Cu.cuDeviceGet, ordinal);
    return ordinal;
  }

  @Override
  public String name(int device) {
    return query(Cu.cuDeviceGetName, device).spec.name();
  }

  @Override
  public UUID uuid(int device) {
    return session.devices.uuid(query(Cu.cuDeviceGetUuid, device));
  }

  @Override
  public String busId(int device) {
    return query(Cu.cuDeviceGetPCIBusId, device).spec.busId();
  }

  @Override
  public long totalMemory(int device) {
    return query(Cu.cuDeviceTotalMem, device).spec.memoryBytes();
  }

  @Override
  public int attribute(int attribute, int device) {
    return machine
        .attribute(query(Cu.cuDeviceGetAttribute, device).index, attribute)
        .orElseThrow(() -> client.fail(CudaError.INVALID_VALUE));
  }

  @Override
  public long retainPrimaryContext(int device) {
    session.begin(Cu.cuDevicePrimaryCtxRetain);
    Context context = session.contexts.computeIfAbsent(device, _ -> new Context(session, device));
    context.retain();
    session.publish(context.handle, context);
    return context.handle;
  }

  @Override
  public void releasePrimaryContext(int device) {
    session.begin(Cu.cuDevicePrimaryCtxRelease);
    session.device(device);
    client.found(session.contexts.get(device), CudaError.INVALID_CONTEXT).release();
  }

  @Override
  public long currentContext() {
    return session.begin(Cu.cuCtxGetCurrent, Scheduler.PRIVATE).context();
  }

  @Override
  public void setCurrentContext(long context) {
    SimThread thread = session.begin(Cu.cuCtxSetCurrent, Scheduler.PRIVATE);
    if (context != 0) {
      context(context);
    }
    thread.setContext(context);
  }

  @Override
  public int currentDevice() {
    session.begin(Cu.cuCtxGetDevice, Scheduler.NEUTRAL);
    return client.found(session.bound(), CudaError.INVALID_CONTEXT).ordinal;
  }

  @Override
  public boolean canAccessPeer(int device, int peer) {
    Device from = query(Cu.cuDeviceCanAccessPeer, device);
    return from.accessTo(session.device(peer)).claimed() && device != peer;
  }

  @Override
  public void enablePeerAccess(long peerContext) {
    Context context = session.beginInContext(Cu.cuCtxEnablePeerAccess);
    Context peer = context(peerContext);
    client.require(peer.isActive(), CudaError.CONTEXT_IS_DESTROYED);
    context.enablePeer(peer);
  }

  @Override
  public void disablePeerAccess(long peerContext) {
    session.begin(Cu.cuCtxDisablePeerAccess);
    Context context = session.current();
    client.require(context.disablePeer(context(peerContext)), CudaError.PEER_ACCESS_NOT_ENABLED);
    context.healthy();
  }

  private Device query(Cu call, int ordinal) {
    session.begin(call, Scheduler.NEUTRAL);
    return session.device(ordinal);
  }

  private Context context(long handle) {
    return session.get(handle, Context.class, "context", CudaError.INVALID_CONTEXT);
  }
}
