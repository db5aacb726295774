package dev.muster.sim.gpu;

import dev.muster.sim.os.HostMapping;
import dev.muster.sim.process.Account;

/** Host memory that is pinned for every context of a process. */
record HostRegistration(
    SimContext context,
    HostMapping mapping,
    long address,
    long end,
    long bufferId,
    Account.Entry entry)
    implements Owned {
  @Override
  public void destroy() {
    context.driverState.registrations.remove(address);
    mapping.unpin();
    mapping.pages().wakeAll();
  }
}
