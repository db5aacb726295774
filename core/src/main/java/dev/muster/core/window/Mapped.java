package dev.muster.core.window;

import dev.muster.Window;
import dev.muster.core.memory.Region;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * The segments of a window as one rank has them. Views share it with their window.
 *
 * @param token tells this window from every other, and is the same on all ranks
 * @param addresses by place, which is an index in the node that made the window; 0 for none
 * @param regions by address
 */
record Mapped(
    long token,
    Window.Kind kind,
    long bytes,
    long pageSize,
    Optional<Window.Passing> passing,
    List<Long> addresses,
    Map<Long, Region> regions) {

  Region regionAt(long address) {
    return Objects.requireNonNull(regions.get(address));
  }

  /** The segments that threads can touch. */
  List<Long> onHost() {
    return addresses.stream().filter(address -> address != 0 && !kind.isOnDevice()).toList();
  }
}
