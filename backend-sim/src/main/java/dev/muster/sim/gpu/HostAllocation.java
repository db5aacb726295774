package dev.muster.sim.gpu;

import dev.muster.platform.Resource;
import dev.muster.sim.process.Account;

/** What {@code cuMemHostAlloc} made. */
final class HostAllocation extends DeviceMapping implements Owned {
  final Context context;
  private final Account.Entry entry;

  HostAllocation(Context context, long bytes) {
    this(context, Block.allocate(context.session, null, bytes, 1));
  }

  private HostAllocation(Context context, Block block) {
    super(context.session, context.session.newAddress(block.size()), block);
    this.context = context;
    this.entry = context.session.client.acquire(Resource.PINNED_MEMORY, address(), bytes(), "");
  }

  @Override
  boolean admits(Context other) {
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
    context.session.space.recycle(this);
    block.release();
  }
}
