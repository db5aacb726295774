package dev.muster.sim.memory;

import dev.muster.sim.Violation;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One process's addresses, for the host and all devices. Each process has a range of its own and no
 * address is used twice, so a stale or foreign one is always caught.
 */
public final class AddressSpace {
  /** The largest mapping. */
  public static final long MOST_BYTES = 1L << 42;

  private static final int RANGE_BITS = 46;
  private static final long ALIGNMENT = 2L << 20;

  private final TreeMap<Long, Mapping> mappings = new TreeMap<>();

  /** The end of each range that was unmapped, by its start. */
  private final TreeMap<Long, Long> retired = new TreeMap<>();

  private final long range;
  private long next;
  private @Nullable Mapping recent;

  /** For the process that was created after {@code serial} others. */
  public AddressSpace(int serial) {
    range = serial + 1L;
    next = range << RANGE_BITS;
  }

  /** Sets aside addresses, aligned to 2 MiB and with a gap after them. */
  public long reserve(long bytes) {
    long address = next;
    next += Pages.roundUp(bytes, ALIGNMENT) + ALIGNMENT;
    return address;
  }

  public void add(Mapping mapping) {
    mappings.put(mapping.address(), mapping);
  }

  public void remove(Mapping mapping) {
    mappings.remove(mapping.address());
    retired.put(mapping.address(), mapping.end());
    recent = null;
    mapping.pages().wakeAll();
  }

  /** Every mapping, by address. */
  public List<Mapping> all() {
    return List.copyOf(mappings.values());
  }

  /** Whether anything is mapped in a range. */
  public boolean overlaps(long address, long bytes) {
    var last = mappings.lowerEntry(address + bytes);
    return last != null && last.getValue().end() > address;
  }

  /** The mapping that holds an address. */
  public @Nullable Mapping find(long address) {
    if (recent == null || address < recent.address() || address >= recent.end()) {
      var below = mappings.floorEntry(address);
      recent = below == null || address >= below.getValue().end() ? null : below.getValue();
    }
    return recent;
  }

  /**
   * The mapping that holds an address.
   *
   * @throws BadAccess that says why there is none
   */
  public Mapping resolve(long address) {
    Mapping mapping = find(address);
    if (mapping != null) {
      return mapping;
    }
    var gone = retired.floorEntry(address);
    if (gone != null && address < gone.getValue()) {
      throw BadAccess.at(address, Violation.Kind.FREED_MEMORY, "was freed or unmapped");
    }
    if (address >> RANGE_BITS > 0 && address >> RANGE_BITS != range) {
      throw BadAccess.at(address, Violation.Kind.FOREIGN_MEMORY, "is another process's address");
    }
    var below = mappings.floorEntry(address);
    if (below != null && address - below.getValue().end() < Pages.PAGE) {
      throw pastTheEnd(address, below.getValue());
    }
    throw BadAccess.at(address, Violation.Kind.UNMAPPED_MEMORY, "is not mapped");
  }

  /**
   * Where a range leads for one of the process's threads.
   *
   * @throws BadAccess if touching it would fault
   */
  public Place onHost(long address, long bytes) {
    Mapping mapping = resolve(address);
    if (!mapping.isOnHost()) {
      throw BadAccess.at(address, Violation.Kind.UNMAPPED_MEMORY, "is mapped only for devices");
    }
    if (bytes < 0 || bytes > mapping.end() - address) {
      throw pastTheEnd(address + bytes - 1, mapping);
    }
    mapping.pages().touch(address - mapping.address(), bytes);
    return new Place(mapping.pages(), address - mapping.address());
  }

  private static BadAccess pastTheEnd(long address, Mapping mapping) {
    return BadAccess.at(
        address,
        Violation.Kind.OUT_OF_BOUNDS,
        "is past the " + mapping.bytes() + " bytes at 0x" + Long.toHexString(mapping.address()));
  }
}
