package dev.muster.sim.gpu;

import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.process.Account;
import java.util.ArrayList;
import java.util.List;

/** What {@code cuMemMap} made. It belongs to the process, not to a context. */
final class CuMemMapping extends DeviceMapping {
  final Account.Entry entry;

  private final List<SimDevice> users = new ArrayList<>();
  private boolean onHost;

  CuMemMapping(DriverState driverState, long address, PhysicalMemory block, Account.Entry entry) {
    super(driverState, address, block);

    this.entry = entry;
    block.retain();
  }

  void allowHost() {
    onHost = true;
  }

  /** Lets a device in; false if that takes a peer slot and there is none. */
  boolean allow(SimDevice user) {
    if (users.contains(user)) {
      return true;
    }
    return (block.device == null || user.connect(block.device)) && users.add(user);
  }

  boolean admits(SimDevice user) {
    return users.contains(user);
  }

  boolean hasDeviceUsers() {
    return !users.isEmpty();
  }

  void destroy(AddressSpace space) {
    for (SimDevice user : users) {
      if (block.device != null) {
        user.disconnect(block.device);
      }
    }
    space.remove(this);
    block.release();
    entry.release();
  }

  @Override
  boolean admits(SimContext context) {
    return users.contains(context.device);
  }

  @Override
  public boolean isOnHost() {
    return onHost;
  }
}
