package dev.muster.cli.bench;

import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Driver;
import dev.muster.platform.Memory;
import dev.muster.platform.Platform;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;

/** What a user's program has before it calls Muster: a context, a stream and its own memory. */
sealed interface UserState extends AutoCloseable {
  /** The most that is read or written at once: whole periods of the values of either type. */
  int CHUNK_BYTES = 1024 * ElementType.PERIOD;

  /** Memory that Muster did not allocate. */
  long input();

  /** As much again. */
  long output();

  long stream();

  void write(long address, MemorySegment values);

  /** The bytes at an address, which are good until the next read or write. */
  MemorySegment read(long address, long bytes);

  /** Sets every bit of a range. */
  void spoil(long address, long bytes);

  /** The free bytes of the device, if there is one. */
  long freeDeviceBytes();

  @Override
  void close();

  /**
   * A GPU rank's, which belongs to the thread that made it.
   *
   * @param pinned a chunk of host memory, through which copies are several times quicker
   */
  record OnGpu(Platform platform, int device, long input, long output, long pinned, long stream)
      implements UserState {
    static OnGpu create(Platform platform, int device, long bytes) {
      Driver driver = platform.driver();
      DeviceMemory memory = platform.deviceMemory();
      driver.init(0);
      driver.setCurrentContext(driver.retainPrimaryContext(device));
      return new OnGpu(
          platform,
          device,
          memory.allocate(bytes),
          memory.allocate(bytes),
          memory.allocateHost(CHUNK_BYTES),
          platform.streams().create(false));
    }

    @Override
    public void write(long address, MemorySegment values) {
      platform.memory().view(pinned, values.byteSize()).copyFrom(values);
      copy(address, pinned, values.byteSize());
    }

    @Override
    public MemorySegment read(long address, long bytes) {
      copy(pinned, address, bytes);
      return platform.memory().view(pinned, bytes);
    }

    @Override
    public void spoil(long address, long bytes) {
      platform.deviceMemory().fillAsync(address, -1, bytes / Integer.BYTES, stream);
      platform.streams().synchronize(stream);
    }

    @Override
    public long freeDeviceBytes() {
      return platform.deviceMemory().freeBytes();
    }

    @Override
    public void close() {
      platform.streams().destroy(stream);
      platform.deviceMemory().free(input);
      platform.deviceMemory().free(output);
      platform.deviceMemory().freeHost(pinned);
      platform.driver().releasePrimaryContext(device);
    }

    private void copy(long to, long from, long bytes) {
      platform.deviceMemory().copyAsync(to, from, bytes, stream);
      platform.streams().synchronize(stream);
    }
  }

  /** A CPU rank's. */
  record OnCpu(Memory memory, long size, long input, long output) implements UserState {
    static OnCpu create(Memory memory, long bytes) {
      return new OnCpu(memory, bytes, memory.mapAnonymous(bytes), memory.mapAnonymous(bytes));
    }

    @Override
    public long stream() {
      return Streams.DEFAULT;
    }

    @Override
    public void write(long address, MemorySegment values) {
      memory.view(address, values.byteSize()).copyFrom(values);
    }

    @Override
    public MemorySegment read(long address, long bytes) {
      return memory.view(address, bytes);
    }

    @Override
    public void spoil(long address, long bytes) {
      memory.view(address, bytes).fill((byte) -1);
    }

    @Override
    public long freeDeviceBytes() {
      return 0;
    }

    @Override
    public void close() {
      memory.unmap(input, size);
      memory.unmap(output, size);
    }
  }
}
