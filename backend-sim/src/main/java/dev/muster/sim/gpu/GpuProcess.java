package dev.muster.sim.gpu;

import dev.muster.platform.CuMem;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Driver;
import dev.muster.platform.Events;
import dev.muster.platform.Kernels;
import dev.muster.platform.MemoryPools;
import dev.muster.platform.Nvml;
import dev.muster.platform.Streams;
import dev.muster.sim.Hang;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.machine.ProcessView;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.os.DescriptorTable;
import dev.muster.sim.process.Client;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The driver's half of one process. */
public final class GpuProcess {
  private final DriverState driverState;
  private final SimCuMem cuMem;
  private final DescriptorTable table;
  private final SimPools pools;
  private final Function<String, @Nullable KernelStandIn> standIns;

  public GpuProcess(
      Client client,
      SimDevices devices,
      ProcessView view,
      AddressSpace space,
      DescriptorTable table,
      Function<String, @Nullable KernelStandIn> standIns) {
    this.driverState = new DriverState(client, devices, view, space);
    this.cuMem = new SimCuMem(driverState, table);
    this.pools = new SimPools(driverState);
    this.table = table;
    this.standIns = standIns;
  }

  public Driver newDriver() {
    return new SimDriver(driverState);
  }

  public DeviceMemory newDeviceMemory() {
    return new SimDeviceMemory(driverState, table);
  }

  public CuMem cuMem() {
    return cuMem;
  }

  public Streams newStreams() {
    return new SimStreams(driverState);
  }

  public Events newEvents() {
    return new SimEvents(driverState);
  }

  public MemoryPools pools() {
    return pools;
  }

  public Kernels newKernels() {
    return new SimKernels(driverState, standIns);
  }

  public Nvml newNvml() {
    return new SimNvml(driverState.client, driverState.devices, driverState.view);
  }

  public void failContext(int ordinal, CudaError error) {
    SimContext context = driverState.contexts.get(ordinal);
    if (context != null && context.isActive()) {
      context.fail(error);
    }
  }

  /** Releases all that a device's context owns, if there is one. */
  public void resetContext(int ordinal) {
    SimContext context = driverState.contexts.get(ordinal);
    if (context != null && context.isActive()) {
      context.reset();
    }
  }

  /** The work on devices that is not done. */
  public Stream<Hang.Waiter> waiters() {
    return driverState.contexts.values().stream().flatMap(context -> context.queues.waiters());
  }

  /** Stops the work of a process that has ended, and takes back all that it held. */
  public void reclaim() {
    driverState.end();
    cuMem.reclaim();
    pools.reclaim();
  }
}
