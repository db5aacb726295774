package dev.muster.sim.process;

import dev.muster.platform.Resource;
import dev.muster.sim.AttachedProcess;
import dev.muster.sim.Held;
import dev.muster.sim.RealProcess;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The resources that one process holds, oldest first. */
public final class Account {
  /** One resource. */
  public final class Entry {
    private final Held held;

    /** Only a real process's stack is kept: Java's would cost too much. */
    private final @Nullable Throwable site =
        Thread.currentThread() instanceof RealProcess.Proxy proxy
            ? proxy.callSite("acquired")
            : null;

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

  /** What a real process's calls acquired. */
  public List<AttachedProcess.Acquisition> acquisitions() {
    List<AttachedProcess.Acquisition> all = new ArrayList<>();
    for (Entry entry : entries) {
      if (entry.site != null) {
        all.add(new AttachedProcess.Acquisition(entry.held, entry.site));
      }
    }
    return all;
  }

  public void clear() {
    entries.clear();
  }
}
