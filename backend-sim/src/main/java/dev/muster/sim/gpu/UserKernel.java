package dev.muster.sim.gpu;

import dev.muster.platform.Kernels;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.race.AccessHistory;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/** One launch of a user's kernel, played by its stand-in. */
final class UserKernel extends Work implements KernelStandIn.Launch {
  private final KernelStandIn standIn;
  private final Kernels.LaunchConfig config;
  private final List<byte[]> arguments;

  // A stand-in goes element by element, so the race check is told of whole ranges afterwards.
  private final TreeMap<Long, Long> read = new TreeMap<>();
  private final TreeMap<Long, Long> written = new TreeMap<>();

  private boolean asserted;

  UserKernel(
      SimStream stream,
      String name,
      KernelStandIn standIn,
      Kernels.LaunchConfig config,
      List<byte[]> arguments) {
    super(stream, "kernel " + name);
    this.standIn = standIn;
    this.config = config;
    this.arguments = arguments;
  }

  @Override
  boolean advance() {
    if (occupy(1) == 0) {
      return waitForRoom(1);
    }
    standIn.run(this);
    read.forEach((start, end) -> context.bus.noteRead(timeline(), start, end - start));
    // Single words come last: one may be a flag, which must publish the rest.
    written.entrySet().stream()
        .sorted(Comparator.comparing(range -> range.getValue() - range.getKey() <= Long.BYTES))
        .forEach(
            range ->
                context.bus.note(
                    timeline(),
                    AccessHistory.Kind.STORE,
                    range.getKey(),
                    range.getValue() - range.getKey(),
                    DeviceBus.By.KERNEL));
    return !asserted || failAssertion();
  }

  @Override
  public Kernels.LaunchConfig config() {
    return config;
  }

  @Override
  public long argument(int index) {
    return ByteBuffer.wrap(Arrays.copyOf(arguments.get(index), Long.BYTES))
        .order(ByteOrder.LITTLE_ENDIAN)
        .getLong();
  }

  @Override
  public ByteBuffer argumentBytes(int index) {
    return ByteBuffer.wrap(arguments.get(index)).asReadOnlyBuffer().order(ByteOrder.LITTLE_ENDIAN);
  }

  @Override
  public int getInt(long address) {
    return context.bus.word(add(read, address, 4), 4).getInt();
  }

  @Override
  public void setInt(long address, int value) {
    context.bus.setInt(add(written, address, 4), value);
  }

  @Override
  public long getLong(long address) {
    return context.bus.word(add(read, address, 8), 8).getLong();
  }

  @Override
  public void setLong(long address, long value) {
    context.bus.setLong(add(written, address, 8), value);
  }

  @Override
  public void read(long address, MemorySegment target) {
    context.bus.read(add(read, address, target.byteSize()), target, DeviceBus.By.KERNEL);
  }

  @Override
  public void write(long address, MemorySegment source) {
    context.bus.write(add(written, address, source.byteSize()), source, DeviceBus.By.KERNEL);
  }

  @Override
  public void declareRead(long address, long bytes) {
    context.bus.check(add(read, address, bytes), bytes, DeviceBus.By.KERNEL);
  }

  @Override
  public void declareWrite(long address, long bytes) {
    context.bus.check(add(written, address, bytes), bytes, DeviceBus.By.KERNEL);
  }

  @Override
  public long bytesFrom(long address) {
    return address == 0 ? 0 : context.bus.bytesFrom(address);
  }

  @Override
  public void assertTrue(boolean condition) {
    asserted |= !condition;
  }

  /** Adds a range to a set of them, each an end by its start, and returns its address. */
  private static long add(NavigableMap<Long, Long> ranges, long address, long bytes) {
    var below = ranges.floorEntry(address);
    long start = below != null && below.getValue() >= address ? below.getKey() : address;
    long end = address + bytes;
    for (var next = ranges.ceilingEntry(start);
        next != null && next.getKey() <= end;
        next = ranges.higherEntry(next.getKey())) {
      end = Math.max(end, next.getValue());
      ranges.remove(next.getKey());
    }
    ranges.put(start, end);
    return address;
  }
}
