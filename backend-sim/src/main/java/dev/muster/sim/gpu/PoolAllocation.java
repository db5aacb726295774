package dev.muster.sim.gpu;

import dev.muster.platform.Resource;
import dev.muster.sim.process.Account;

/** What {@code cuMemAllocAsync} made. It belongs to the process, not to a context. */
final class PoolAllocation extends DeviceMapping {
  final SimPools.Pool pool;
  final Account.Entry entry;
  private final DriverState driverState;

  PoolAllocation(DriverState driverState, SimPools.Pool pool, PhysicalMemory block) {
    super(driverState, driverState.newAddress(block.size()), block);
    this.driverState = driverState;
    this.pool = pool;
    this.entry = driverState.client.acquire(Resource.DEVICE_MEMORY, address(), bytes(), "");
  }

  @Override
  boolean admits(SimContext context) {
    return pool.users().contains(context.device);
  }

  void destroy() {
    if (driverState.space.find(address()) == this) {
      entry.release();
      driverState.space.recycle(this);
      block.release();
    }
  }
}
