package dev.muster.core.device;

import dev.muster.platform.Platform;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A process's host mappings that the driver has refused to unpin, or a blocked plugin has. They
 * stay mapped: otherwise the address could be given out again while devices still reach the old
 * pages through it.
 */
public final class StillPinned {
  private final Set<Long> addresses = ConcurrentHashMap.newKeySet();

  private StillPinned() {}

  public static StillPinned of(Platform platform) {
    return platform.self().once(StillPinned.class, StillPinned::new);
  }

  public boolean contains(long address) {
    return addresses.contains(address);
  }

  public void add(long address) {
    addresses.add(address);
  }
}
