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
  final SimContext context;
  final List<IpcImport> imports = new ArrayList<>();
  private final Account.Entry entry;
  private @Nullable IpcHandle handle;
  private boolean freed;

  Allocation(SimContext context, PhysicalMemory block) {
    super(context.driverState, context.driverState.newAddress(block.size()), block);
    this.context = context;
    this.entry = context.driverState.client.acquire(Resource.DEVICE_MEMORY, address(), bytes(), "");
  }

  IpcHandle handle() {
    if (handle == null) {
      handle = context.driverState.devices.export(this);
    }
    return handle;
  }

  boolean isFreed() {
    return freed;
  }

  @Override
  boolean admits(SimContext other) {
    return other == context || other.hasPeer(context);
  }

  @Override
  public Account.Entry entry() {
    return entry;
  }

  @Override
  public void destroy() {
    DriverState driverState = context.driverState;
    // The driver keeps the memory of a process that has ended, or failed, for those who use it.
    if (!driverState.hasEnded() && !context.hasFailed()) {
      freed = true;
      markFreed();
      for (IpcImport open : imports) {
        driverState.client.report(
            Violation.Kind.FREED_WHILE_OPEN,
            "%s freed 0x%x, which %s has open"
                .formatted(
                    driverState.client.name(), address(), open.context.driverState.client.name()),
            List.of(
                Violation.Stack.of("opened", open.sites().getFirst()),
                Violation.Stack.of("freed", sites().getLast())));
      }
    }
    driverState.space.recycle(this);
    block.release();
  }
}
