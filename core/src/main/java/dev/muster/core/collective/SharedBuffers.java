package dev.muster.core.collective;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.OptionalLong;
import java.util.TreeMap;

/** The buffers that every rank of the node has mapped. All ranks change it in the same calls. */
public final class SharedBuffers {
  /** A place in a buffer, in terms that every rank knows. */
  record Place(long buffer, long offset) {
    static final Place NOWHERE = new Place(-1, 0);
  }

  private record Shared(long number, long address, long bytes, List<Long> everywhere) {
    boolean holds(long offset, long length) {
      return offset >= 0 && length <= bytes - offset;
    }
  }

  private final Map<Long, Shared> byNumber = new HashMap<>();
  private final NavigableMap<Long, Shared> byAddress = new TreeMap<>();

  SharedBuffers() {}

  /** Adds a buffer, with each rank's as this rank sees it. */
  public void add(long number, long address, long bytes, List<Long> everywhere) {
    Shared buffer = new Shared(number, address, bytes, everywhere);
    byNumber.put(number, buffer);
    byAddress.put(address, buffer);
  }

  /** Takes a buffer out, if it is in, because some rank has unmapped it. */
  public void remove(long number) {
    Shared buffer = byNumber.remove(number);
    if (buffer != null) {
      byAddress.remove(buffer.address());
    }
  }

  boolean isEmpty() {
    return byNumber.isEmpty();
  }

  /** Where a range of this rank's lies. */
  Place placeOf(long address, long bytes) {
    Map.Entry<Long, Shared> below = byAddress.floorEntry(address);
    return below != null && below.getValue().holds(address - below.getKey(), bytes)
        ? new Place(below.getValue().number(), address - below.getKey())
        : Place.NOWHERE;
  }

  /** Where this rank reaches a range of a peer's, if it fits its buffer. */
  OptionalLong reach(int peer, Place place, long bytes) {
    Shared buffer = byNumber.get(place.buffer());
    return buffer != null && buffer.holds(place.offset(), bytes)
        ? OptionalLong.of(buffer.everywhere().get(peer) + place.offset())
        : OptionalLong.empty();
  }
}
