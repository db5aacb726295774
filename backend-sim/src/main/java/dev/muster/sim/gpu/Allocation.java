package dev.muster.sim.gpu;

import dev.muster.platform.IpcHandle;
import dev.muster.platform.Resource;
import dev.muster.sim.Violation;
import dev.muster.sim.process.Account;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What {@code cuMemAlloc} made. */
final class Allocation extends DeviceMapping implements Owned {
  final Context context;
  final List<IpcImport> imports = new ArrayList<>();
  private final Account.Entry entry;
  private @Nullable IpcHandle handle;
  private boolean freed;

  Allocation(Context context, Block block) {
    super(context.session, context.session.newAddress(block.size()), block);
    this.context = context;
    this.entry = context.session.client.acquire(Resource.DEVICE_MEMORY, address(), bytes(), "");
  }

  IpcHandle handle() {
    if (handle == null) {
      handle = context.session.devices.export(this);
    }
    return handle;
  }

  boolean isFreed() {
    return freed;
  }

  @Override
  boolean admits(Context other) {
    return other == context || other.hasPeer(context);
  }

  @Override
  public Account.Entry entry() {
    return entry;
  }

  @Override
  public void destroy() {
    Session session = context.session;
    // The driver keeps the memory of a process that has ended, or failed, for those who use it.
    if (!session.hasEnded() && !context.hasFailed()) {
      freed = true;
      markFreed();
      for (IpcImport open : imports) {
        session.client.report(
            Violation.Kind.FREED_WHILE_OPEN,
            "%s freed 0x%x, which %s has open"
                .formatted(session.client.name(), address(), open.context.session.client.name()),
            List.of(
                Violation.Stack.of("opened", open.sites().getFirst()),
                Violation.Stack.of("freed", sites().getLast())));
      }
    }
    session.space.recycle(this);
    block.release();
  }
}
