package dev.muster.sim.gpu;

import dev.muster.sim.Violation;
import dev.muster.sim.machine.PeerAccess;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.memory.Pages;
import dev.muster.sim.memory.Place;
import dev.muster.sim.race.AccessHistory;
import dev.muster.sim.race.Timeline;
import java.lang.foreign.MemorySegment;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Memory as one context's kernels and copies reach it. A bad access throws {@link BadAccess}. */
final class DeviceBus {
  /** Who makes an access. */
  enum By {
    KERNEL,
    /** The driver's copies need no peer access, and ACS spares them. */
    COPY,
    /** A copy that also takes pageable host memory. */
    ANY_COPY
  }

  /** The part of a range that lies in one mapping. */
  private record Span(Pages pages, long offset, long bytes, boolean dropsWrites) {
    @Nullable SimDevice home() {
      return pages instanceof PhysicalMemory block ? block.device : null;
    }

    Interconnect.End end() {
      return new Interconnect.End(home(), pages, offset);
    }
  }

  private static final int COPY_CHUNK_BYTES = 64 * 1024;

  private final SimContext context;
  private long arrival;

  DeviceBus(SimContext context) {
    this.context = context;
  }

  /** An aligned word, to read or watch. */
  Place word(long address, int bytes) {
    Span span = wordSpan(address, bytes);
    return new Place(span.pages, span.offset);
  }

  void setInt(long address, int value) {
    Span span = wordSpan(address, 4);
    if (!span.dropsWrites) {
      span.pages.setInt(span.offset, value);
    }
  }

  void setLong(long address, long value) {
    Span span = wordSpan(address, 8);
    if (!span.dropsWrites) {
      span.pages.setLong(span.offset, value);
    }
  }

  void check(long address, long bytes, By by) {
    for (long done = 0; done < bytes; ) {
      done += span(address + done, bytes - done, by).bytes;
    }
  }

  /** Tells the race check that a kernel reads a range. It moves no bytes. */
  void noteRead(Timeline timeline, long address, long bytes) {
    note(timeline, AccessHistory.Kind.READ, address, bytes, By.KERNEL);
  }

  /** Tells the race check that a kernel writes a range. It moves no bytes. */
  void noteWrite(Timeline timeline, long address, long bytes) {
    note(timeline, AccessHistory.Kind.WRITE, address, bytes, By.KERNEL);
  }

  /**
   * Tells the race check that a range was not written as promised. Host memory is left out, since
   * the check would not see it written again through a view.
   */
  void noteAborted(Timeline timeline, long address, long bytes) {
    if (context.driverState.space.find(address) instanceof DeviceMapping mapping
        && mapping.block.device != null) {
      mapping
          .block
          .sharedWithDevice()
          .add(
              timeline,
              AccessHistory.Kind.ABORTED_WRITE,
              address - mapping.address(),
              Math.min(bytes, mapping.end() - address));
    }
  }

  void note(Timeline timeline, AccessHistory.Kind kind, long address, long bytes, By by) {
    for (long done = 0; done < bytes; ) {
      Span span = span(address + done, bytes - done, by);
      span.pages.sharedWithDevice().add(timeline, kind, span.offset, span.bytes);
      done += span.bytes;
    }
  }

  /**
   * Call it when signalling through a word: all that the timeline has done goes with the signal.
   */
  void release(Timeline timeline, long address) {
    Span span = wordSpan(address, 4);
    span.pages.sharedWithDevice().release(timeline, span.offset);
  }

  /** Reads a word, and orders the timeline after those that released it. */
  long loadWord(Timeline timeline, long address) {
    Span span = wordSpan(address, 8);
    span.pages.sharedWithDevice().acquire(timeline, span.offset);
    return span.pages.getLong(span.offset);
  }

  /** Call it on seeing a word's signal, to order the timeline after those that released it. */
  void acquire(Timeline timeline, long address) {
    Span span = wordSpan(address, 4);
    span.pages.sharedWithDevice().acquire(timeline, span.offset);
  }

  /** The bytes from an address to the end of the allocation, mapping or pinned range there. */
  long bytesFrom(long address) {
    return span(address, AddressSpace.MOST_BYTES, By.KERNEL).bytes;
  }

  void read(long address, MemorySegment target, By by) {
    for (long done = 0; done < target.byteSize(); ) {
      Span span = span(address + done, target.byteSize() - done, by);
      span.pages.read(span.offset, target.asSlice(done, span.bytes));
      carry(links -> links.read(span.end(), issuer(by), span.bytes));
      done += span.bytes;
    }
  }

  void write(long address, MemorySegment source, By by) {
    for (long done = 0; done < source.byteSize(); ) {
      Span span = span(address + done, source.byteSize() - done, by);
      if (!span.dropsWrites) {
        store(span, 0, source.asSlice(done, span.bytes));
      }
      carry(links -> links.write(issuer(by), span.end(), span.bytes));
      done += span.bytes;
    }
  }

  /** A copy by the driver. One between memories that were never written costs no real time. */
  void copy(long to, long from, long bytes) {
    for (long done = 0; done < bytes; ) {
      Span source = span(from + done, bytes - done, By.ANY_COPY);
      Span target = span(to + done, source.bytes, By.ANY_COPY);
      if (!source.pages.isBlankLike(target.pages)) {
        var buffer =
            MemorySegment.ofArray(new byte[(int) Math.min(COPY_CHUNK_BYTES, target.bytes)]);
        for (long at = 0; at < target.bytes; at += COPY_CHUNK_BYTES) {
          MemorySegment part = buffer.asSlice(0, Math.min(COPY_CHUNK_BYTES, target.bytes - at));
          source.pages.read(source.offset + at, part);
          store(target, at, part);
        }
      }
      carry(links -> links.copy(source.end(), target.end(), target.bytes));
      done += target.bytes;
    }
  }

  /** The modelled time at which all that was moved since the last call arrives, or 0. */
  long takeArrival() {
    long time = arrival;
    arrival = 0;
    return time;
  }

  private void carry(ToLongFunction<Interconnect> transfer) {
    Interconnect links = context.driverState.devices.links;
    if (links != null) {
      arrival = Math.max(arrival, transfer.applyAsLong(links));
    }
  }

  /** The driver's reads and writes of a segment have the host at their other end. */
  private @Nullable SimDevice issuer(By by) {
    return by == By.KERNEL ? context.device : null;
  }

  private static void store(Span span, long at, MemorySegment source) {
    span.pages.write(span.offset + at, source);
    SimDevice home = span.home();
    if (home != null) {
      home.damage(span.pages, span.offset + at, source.byteSize());
    }
  }

  void fill(long address, int word, long bytes) {
    for (long done = 0; done < bytes; ) {
      Span span = span(address + done, bytes - done, By.COPY);
      span.pages.fill(span.offset, word, span.bytes);
      done += span.bytes;
    }
  }

  private Span wordSpan(long address, int bytes) {
    BadAccess.checkAligned(address, bytes);
    Span span = span(address, bytes, By.KERNEL);
    if (span.bytes < bytes) {
      throw BadAccess.at(address, Violation.Kind.OUT_OF_BOUNDS, "is a word that is cut short");
    }
    return span;
  }

  private Span span(long address, long bytes, By by) {
    Mapping mapping = context.driverState.space.resolve(address);
    long offset = address - mapping.address();
    if (!(mapping instanceof DeviceMapping mapped)) {
      HostRegistration pinned = context.driverState.registrationAt(address);
      if (pinned == null && by != By.ANY_COPY) {
        throw BadAccess.at(address, Violation.Kind.NO_ACCESS, "is host memory that is not pinned");
      }
      long count = Math.min(bytes, (pinned == null ? mapping.end() : pinned.end()) - address);
      // A real process's pages were touched as they were pinned, and each touch is a system call.
      if (pinned == null || mapping.pages().real() == null) {
        mapping.pages().touch(offset, count);
      }
      return new Span(mapping.pages(), offset, count, false);
    }
    checkAccess(address, mapped, by);
    SimDevice home = mapped.block.device;
    boolean drops =
        by == By.KERNEL
            && home != null
            && context.device.accessTo(home) == PeerAccess.WRITES_DROPPED;
    return new Span(mapped.block, offset, Math.min(bytes, mapping.end() - address), drops);
  }

  private void checkAccess(long address, DeviceMapping mapping, By by) {
    if (mapping instanceof IpcImport open && open.source.isFreed() && by == By.KERNEL) {
      throw BadAccess.at(address, Violation.Kind.FREED_MEMORY, "its exporter has freed")
          .in(open.source);
    }
    boolean allowed =
        by == By.KERNEL
            ? mapping.admits(context)
            : !(mapping instanceof CuMemMapping virtual)
                || virtual.hasDeviceUsers()
                || virtual.isOnHost();
    if (!allowed) {
      throw BadAccess.at(
              address, Violation.Kind.NO_ACCESS, "device " + context.ordinal + " has no access to")
          .in(mapping);
    }
  }
}
