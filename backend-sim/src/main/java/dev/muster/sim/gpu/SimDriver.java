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
  private final DriverState driverState;
  private final Client client;
  private final Machine machine;

  SimDriver(DriverState driverState) {
    this.driverState = driverState;
    this.client = driverState.client;
    this.machine = driverState.devices.machine;
  }

  @Override
  public String load() {
    driverState.load("dlopen", Scheduler.ACTS);
    return "/usr/lib/x86_64-linux-gnu/libcuda.so." + machine.driver().release();
  }

  @Override
  public boolean has(String symbol) {
    driverState.load("dlsym", Scheduler.PRIVATE);
    return symbol.startsWith("cu") && machine.driver().has(symbol);
  }

  @Override
  public void init(int flags) {
    driverState.load(Cu.cuInit.name(), Scheduler.ACTS);
    client.require(flags == 0, CudaError.INVALID_VALUE);
    client.require(
        machine.driver().state() != CudaDriver.State.FABRIC_MANAGER_STOPPED,
        CudaError.SYSTEM_NOT_READY);
    client.require(
        machine.driver().state() == CudaDriver.State.WORKING, CudaError.SYSTEM_DRIVER_MISMATCH);
    client.require(!driverState.view.cudaDevices().isEmpty(), CudaError.NO_DEVICE);
    driverState.start();
  }

  @Override
  public int version() {
    driverState.load(Cu.cuDriverGetVersion.name(), Scheduler.NEUTRAL);
    return machine.driver().version();
  }

  @Override
  public int deviceCount() {
    driverState.begin(Cu.cuDeviceGetCount, Scheduler.NEUTRAL);
    return driverState.view.cudaDevices().size();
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
    return driverState.devices.uuid(query(Cu.cuDeviceGetUuid, device));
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
    driverState.begin(Cu.cuDevicePrimaryCtxRetain);
    SimContext context =
        driverState.contexts.computeIfAbsent(device, _ -> new SimContext(driverState, device));
    context.retain();
    driverState.publish(context.handle, context);
    return context.handle;
  }

  @Override
  public void releasePrimaryContext(int device) {
    driverState.begin(Cu.cuDevicePrimaryCtxRelease);
    driverState.device(device);
    client.found(driverState.contexts.get(device), CudaError.INVALID_CONTEXT).release();
  }

  @Override
  public long currentContext() {
    return driverState.begin(Cu.cuCtxGetCurrent, Scheduler.PRIVATE).context();
  }

  @Override
  public void setCurrentContext(long context) {
    SimThread thread = driverState.begin(Cu.cuCtxSetCurrent, Scheduler.PRIVATE);
    if (context != 0) {
      context(context);
    }
    thread.setContext(context);
  }

  @Override
  public int currentDevice() {
    driverState.begin(Cu.cuCtxGetDevice, Scheduler.NEUTRAL);
    return client.found(driverState.bound(), CudaError.INVALID_CONTEXT).ordinal;
  }

  @Override
  public boolean canAccessPeer(int device, int peer) {
    SimDevice from = query(Cu.cuDeviceCanAccessPeer, device);
    return from.accessTo(driverState.device(peer)).claimed() && device != peer;
  }

  @Override
  public void enablePeerAccess(long peerContext) {
    SimContext context = driverState.beginInContext(Cu.cuCtxEnablePeerAccess);
    SimContext peer = context(peerContext);
    client.require(peer.isActive(), CudaError.CONTEXT_IS_DESTROYED);
    context.enablePeer(peer);
  }

  @Override
  public void disablePeerAccess(long peerContext) {
    driverState.begin(Cu.cuCtxDisablePeerAccess);
    SimContext context = driverState.current();
    client.require(context.disablePeer(context(peerContext)), CudaError.PEER_ACCESS_NOT_ENABLED);
    context.healthy();
  }

  private SimDevice query(Cu call, int ordinal) {
    driverState.begin(call, Scheduler.NEUTRAL);
    return driverState.device(ordinal);
  }

  private SimContext context(long handle) {
    return driverState.get(handle, SimContext.class, "context", CudaError.INVALID_CONTEXT);
  }
}
