package dev.muster.sim.os;

import dev.muster.sim.memory.Mapping;
import dev.muster.sim.memory.Pages;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import org.jspecify.annotations.Nullable;

/** What {@code mmap} made, or all of a real process's own memory. */
public final class HostMapping extends Mapping {
  final @Nullable OpenFile file;
  final Account.@Nullable Entry entry;
  private int pins;

  HostMapping(
      Client client,
      long address,
      long bytes,
      Pages pages,
      @Nullable OpenFile file,
      Account.@Nullable Entry entry) {
    super(client, address, bytes, pages);
    this.file = file;
    this.entry = entry;
  }

  @Override
  public boolean isOnHost() {
    return true;
  }

  /** Notes that the driver has pinned a part of it. */
  public void pin() {
    pins++;
    pages().sharedWithDevice();
  }

  public void unpin() {
    pins--;
  }

  boolean isPinned() {
    return pins > 0;
  }
}
