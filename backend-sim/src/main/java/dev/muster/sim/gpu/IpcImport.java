package dev.muster.sim.gpu;

import dev.muster.platform.Resource;
import dev.muster.sim.process.Account;
import java.util.ArrayDeque;
import java.util.Deque;

/** Another process's allocation, opened in one context. */
final class IpcImport extends DeviceMapping implements Owned {
  final SimContext context;
  final Allocation source;

  /** One for each open. */
  private final Deque<Account.Entry> opens = new ArrayDeque<>(1);

  IpcImport(SimContext context, Allocation source) {
    super(context.driverState, context.driverState.newAddress(source.bytes()), source.block);
    this.context = context;
    this.source = source;
    block.retain();
    source.imports.add(this);
  }

  void open() {
    opens.add(context.driverState.client.acquire(Resource.IPC_MAPPING, address(), bytes(), ""));
  }

  void close() {
    if (opens.size() > 1) {
      opens.removeLast().release();
    } else {
      context.release(this);
    }
  }

  @Override
  boolean admits(SimContext other) {
    return other == context || (other.hasPeer(context) && context.device == block.device);
  }

  @Override
  public Account.Entry entry() {
    return opens.getFirst();
  }

  @Override
  public void destroy() {
    source.imports.remove(this);
    context.device.disconnect(source.context.device);
    context.driverState.space.recycle(this);
    block.release();
  }
}
