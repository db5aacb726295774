package dev.muster.sim.gpu;

import dev.muster.platform.Resource;
import dev.muster.sim.process.Account;

/** What {@code cuMemHostAlloc} made. */
final class HostAllocation extends DeviceMapping implements Owned {
  final SimContext context;
  private final Account.Entry entry;

  HostAllocation(SimContext context, long bytes) {
    this(context, PhysicalMemory.allocate(context.driverState, null, bytes, 1));
  }

  private HostAllocation(SimContext context, PhysicalMemory block) {
    super(context.driverState, context.driverState.newAddress(block.size()), block);
    this.context = context;
    this.entry = context.driverState.client.acquire(Resource.PINNED_MEMORY, address(), bytes(), "");
  }

  @Override
  boolean admits(SimContext other) {
    return true;
  }

  @Override
  public boolean isOnHost() {
    return true;
  }

  @Override
  public Account.Entry entry() {
    return entry;
  }

  @Override
  public void destroy() {
    context.driverState.space.recycle(this);
    block.release();
  }
}
