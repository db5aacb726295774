package dev.muster.sim.memory;

/** Pages at an address of one process. Subclasses say who may reach them. */
public abstract class Mapping {
  private final long address;
  private final long bytes;
  private final Pages pages;

  protected Mapping(long address, long bytes, Pages pages) {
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

  /** Whether the process's own threads can touch it. */
  public abstract boolean isOnHost();
}
