package dev.muster.sim.gpu;

import dev.muster.sim.memory.Mapping;

/** Memory that the driver mapped. */
abstract sealed class DeviceMapping extends Mapping
    permits Allocation, HostAllocation, PoolAllocation, IpcImport, CuMemMapping {
  final PhysicalMemory block;
  final long bufferId;

  DeviceMapping(DriverState driverState, long address, PhysicalMemory block) {
    super(driverState.client, address, block.size(), block);
    this.block = block;
    this.bufferId = driverState.newHandle();
  }

  /** Whether kernels of a context may touch it. */
  abstract boolean admits(SimContext context);

  @Override
  public boolean isOnHost() {
    return false;
  }
}
