package dev.muster.sim.process;

import dev.muster.platform.Resource;
import dev.muster.sim.Held;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The resources that one process holds, oldest first. */
public final class Account {
  /** One resource. */
  public final class Entry {
    private final Held held;

    private Entry(Held held) {
      this.held = held;
    }

    /** Takes it off the account. */
    public void release() {
      entries.remove(this);
    }
  }

  private final Set<Entry> entries = new LinkedHashSet<>();

  Entry add(Held held) {
    var entry = new Entry(held);
    entries.add(entry);
    return entry;
  }

  /** Takes off the account whatever of these kinds has this handle. */
  public void forget(long handle, Resource... kinds) {
    entries.removeIf(
        entry -> entry.held.handle() == handle && List.of(kinds).contains(entry.held.resource()));
  }

  public List<Held> held() {
    return entries.stream().map(entry -> entry.held).toList();
  }

  public void clear() {
    entries.clear();
  }
}
