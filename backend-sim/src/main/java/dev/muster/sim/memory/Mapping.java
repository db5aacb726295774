package dev.muster.sim.memory;

import dev.muster.sim.process.Client;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Pages at an address of one process. Subclasses say who may reach them. */
public abstract class Mapping {
  private final Client client;
  private final long address;
  private final long bytes;
  private final Pages pages;
  private final Throwable allocated;
  private @Nullable Throwable freed;

  protected Mapping(Client client, long address, long bytes, Pages pages) {
    this.client = client;
    this.allocated = client.callSite("allocated");
    this.address = address;
    this.bytes = bytes;
    this.pages = pages;
  }

  public final long address() {
    return address;
  }

  public final long bytes() {
    return bytes;
  }

  public final long end() {
    return address + bytes;
  }

  public final Pages pages() {
    return pages;
  }

  /** Notes that the call in progress frees it, unless an earlier call has. */
  public final void markFreed() {
    freed = freed == null ? client.callSite("freed") : freed;
  }

  /** Whether a call has freed it, which may not have taken effect yet. */
  public final boolean isMarkedFreed() {
    return freed != null;
  }

  /** The stacks of its allocation and, if there was one, of its free. */
  public final List<Throwable> sites() {
    return freed == null ? List.of(allocated) : List.of(allocated, freed);
  }

  /** Whether the process's own threads can touch it. */
  public abstract boolean isOnHost();
}
