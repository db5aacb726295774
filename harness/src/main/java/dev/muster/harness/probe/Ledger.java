package dev.muster.harness.probe;

import dev.muster.harness.LedgerEntry;
import dev.muster.harness.support.Frames;
import dev.muster.platform.Resource;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What one process holds. Thread-safe. */
final class Ledger {
  private record Key(Resource resource, Object handle) {}

  private record Entry(Key key, Occurrence site, @Nullable Throwable stack, String refusal) {}

  private static final Set<Resource> COUNTED =
      Set.of(Resource.CONTEXT, Resource.NVML_SESSION, Resource.IPC_MAPPING, Resource.PEER_ACCESS);

  // In the order of acquisition. A process holds some hundreds at most, so a scan is cheap.
  private final List<Entry> entries = new ArrayList<>();
  private final boolean withStacks;

  Ledger(boolean withStacks) {
    this.withStacks = withStacks;
  }

  synchronized void acquire(Resource resource, Object handle, Occurrence site) {
    entries.add(
        new Entry(new Key(resource, handle), site, withStacks ? new Throwable() : null, ""));
  }

  synchronized void release(Resource resource, Object handle, Occurrence site) {
    int index = indexOf(resource, handle, site, false);
    index = index >= 0 ? index : indexOf(resource, handle, site, true);
    if (index >= 0) {
      entries.remove(index);
    }
  }

  synchronized void refuse(Resource resource, Object handle, Occurrence site, String error) {
    int index = indexOf(resource, handle, site, false);
    if (index >= 0) {
      Entry entry = entries.get(index);
      entries.set(index, new Entry(entry.key(), entry.site(), entry.stack(), error));
    }
    // Memory that the driver will not unpin must not be unmapped.
    if (resource == Resource.HOST_REGISTRATION) {
      refuse(Resource.MAPPING, handle, site, error);
    }
  }

  synchronized boolean holds(Resource resource) {
    return entries.stream().anyMatch(entry -> entry.key().resource() == resource);
  }

  synchronized List<LedgerEntry> held() {
    return entries.stream().map(Ledger::describe).toList();
  }

  /**
   * Of counted references, the rank's newest; but Muster releases its own, and the code under test
   * its own. Of the rest the oldest, since the system may give a number out again before its
   * release is entered.
   */
  private int indexOf(Resource resource, Object handle, Occurrence site, boolean refused) {
    int found = -1;
    boolean counted = COUNTED.contains(resource);
    for (int index = 0; index < entries.size() && (found < 0 || counted); index++) {
      Entry entry = entries.get(index);
      if (entry.key().resource() == resource
          && entry.key().handle().equals(handle)
          && entry.refusal().isEmpty() != refused) {
        if (found < 0
            || (entry.site().isOwn() == site.isOwn()
                && (entry.site().rank() == site.rank()
                    || entries.get(found).site().isOwn() != site.isOwn()))) {
          found = index;
        }
      }
    }
    return found;
  }

  private static LedgerEntry describe(Entry entry) {
    Object handle = entry.key().handle();
    Occurrence site = entry.site();
    return new LedgerEntry(
        site.rank(),
        entry.key().resource(),
        handle instanceof Long address ? "0x" + Long.toHexString(address) : handle.toString(),
        site.point(),
        site.nth(),
        entry.stack() == null ? List.of() : Frames.of(entry.stack()),
        entry.refusal());
  }
}
