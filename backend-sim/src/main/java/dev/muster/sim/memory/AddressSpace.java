package dev.muster.sim.memory;

import dev.muster.sim.RealProcess;
import dev.muster.sim.Violation;
import dev.muster.sim.sched.SeededRandom;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One process's addresses, for the host and all devices. Each process has a range of its own, so a
 * foreign address is always caught. A stale one is caught unless the driver has used it again.
 */
public final class AddressSpace {
  /** The largest mapping. */
  public static final long MOST_BYTES = 1L << 42;

  private static final int RANGE_BITS = 46;
  private static final long ALIGNMENT = 2L << 20;

  private final TreeMap<Long, Mapping> mappings = new TreeMap<>();

  /** The last mapping to have been removed at each address. */
  private final TreeMap<Long, Mapping> retired = new TreeMap<>();

  /** The ranges that the driver may use again, by their rounded size, the latest last. */
  private final Map<Long, Deque<Long>> recycled = new HashMap<>();

  private final long range;
  private final @Nullable RealProcess real;
  private long next;
  private @Nullable Mapping recent;

  /** For the process that was created after {@code serial} others. */
  public AddressSpace(int serial) {
    range = serial + 1L;
    next = range << RANGE_BITS;
    real = null;
  }

  /** For a real process, which has set addresses aside for the driver. */
  public AddressSpace(RealProcess real) {
    this.range = 0;
    this.next = Pages.roundUp(real.firstAddress() + 1, ALIGNMENT);
    this.real = real;
  }

  /** The real process whose addresses these are, if there is one. */
  public @Nullable RealProcess real() {
    return real;
  }

  /** Sets aside addresses, aligned to 2 MiB and with a gap after them. */
  public long reserve(long bytes) {
    long address = next;
    if (real != null && bytes + 2 * ALIGNMENT > real.endAddress() - next) {
      throw new IllegalStateException("the process has used up the driver's addresses");
    }
    next += Pages.roundUp(bytes, ALIGNMENT) + ALIGNMENT;
    return address;
  }

  /**
   * As {@link #reserve}, but every other time it is the latest range of this size to be recycled.
   */
  public long reserveOrReuse(long bytes, SeededRandom random) {
    Deque<Long> free = recycled.get(Pages.roundUp(bytes, ALIGNMENT));
    boolean scarce = real != null && next - real.firstAddress() > real.endAddress() - next;
    return free == null || free.isEmpty() || (!scarce && random.index(2) == 0)
        ? reserve(bytes)
        : free.removeLast();
  }

  /** Removes a mapping, and offers its addresses to {@link #reserveOrReuse}. */
  public void recycle(Mapping mapping) {
    remove(mapping);
    recycled
        .computeIfAbsent(Pages.roundUp(mapping.bytes(), ALIGNMENT), _ -> new ArrayDeque<>())
        .add(mapping.address());
  }

  public void add(Mapping mapping) {
    retired.remove(mapping.address());
    mappings.put(mapping.address(), mapping);
    if (mapping.isOnHost()) {
      showToHost(mapping);
    }
  }

  /** Lets a real process's threads touch host memory that the driver has made. */
  public void showToHost(Mapping mapping) {
    RealBytes bytes = mapping.pages().real();
    if (real != null && bytes != null && isTheDrivers(mapping.address())) {
      real.map(mapping.address(), mapping.bytes(), bytes.bytes());
    }
  }

  private boolean isTheDrivers(long address) {
    return real != null && address >= real.firstAddress() && address < real.endAddress();
  }

  public void remove(Mapping mapping) {
    mappings.remove(mapping.address());
    if (real != null && mapping.isOnHost() && isTheDrivers(mapping.address())) {
      real.unmap(mapping.address(), mapping.bytes());
    }
    mapping.markFreed();
    retired.put(mapping.address(), mapping);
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
    if (gone != null && address < gone.getValue().end()) {
      throw BadAccess.at(address, Violation.Kind.FREED_MEMORY, "was freed or unmapped")
          .in(gone.getValue());
    }
    if (real == null && address >> RANGE_BITS > 0 && address >> RANGE_BITS != range) {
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
            "is past the " + mapping.bytes() + " bytes at 0x" + Long.toHexString(mapping.address()))
        .in(mapping);
  }
}
