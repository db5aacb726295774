package dev.muster.sim.gpu;

import dev.muster.platform.Resource;
import dev.muster.sim.process.Account;

/** What {@code cuMemAllocAsync} made. It belongs to the process, not to a context. */
final class PoolAllocation extends DeviceMapping {
  final SimPools.Pool pool;
  final Account.Entry entry;
  private final Session session;

  PoolAllocation(Session session, SimPools.Pool pool, Block block) {
    super(session, session.newAddress(block.size()), block);
    this.session = session;
    this.pool = pool;
    this.entry = session.client.acquire(Resource.DEVICE_MEMORY, address(), bytes(), "");
  }

  @Override
  boolean admits(Context context) {
    return pool.users().contains(context.device);
  }

  void destroy() {
    if (session.space.find(address()) == this) {
      entry.release();
      session.space.recycle(this);
      block.release();
    }
  }
}
