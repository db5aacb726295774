package dev.muster.cli.bench;

import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Driver;
import dev.muster.platform.Memory;
import dev.muster.platform.Platform;
import dev.muster.platform.Streams;

/** What a user's program has before it calls Muster: a context, a stream and its own memory. */
sealed interface UserState extends AutoCloseable {
  /** Memory that Muster did not allocate. */
  Operands operands();

  long stream();

  /** The free bytes of the device, if there is one. */
  long freeDeviceBytes();

  @Override
  void close();

  /** A GPU rank's, which belongs to the thread that made it. */
  record OnGpu(Platform platform, int device, Operands operands, long stream) implements UserState {
    static OnGpu create(Platform platform, int device, long bytes) {
      Driver driver = platform.driver();
      DeviceMemory memory = platform.deviceMemory();
      driver.init(0);
      driver.setCurrentContext(driver.retainPrimaryContext(device));
      Operands operands =
          new Operands(
              memory.allocate(bytes),
              memory.allocate(bytes),
              (values, address) -> {
                memory.write(address, values);
                platform.streams().synchronize(Streams.DEFAULT);
              },
              (values, address) -> memory.read(address, values));
      return new OnGpu(platform, device, operands, platform.streams().create(false));
    }

    @Override
    public long freeDeviceBytes() {
      return platform.deviceMemory().freeBytes();
    }

    @Override
    public void close() {
      platform.streams().destroy(stream);
      platform.deviceMemory().free(operands.input());
      platform.deviceMemory().free(operands.output());
      platform.driver().releasePrimaryContext(device);
    }
  }

  /** A CPU rank's. */
  record OnCpu(Memory memory, long bytes, Operands operands) implements UserState {
    static OnCpu create(Memory memory, long bytes) {
      return new OnCpu(
          memory,
          bytes,
          new Operands(
              memory.mapAnonymous(bytes),
              memory.mapAnonymous(bytes),
              (values, address) -> memory.view(address, values.byteSize()).copyFrom(values),
              (values, address) -> values.copyFrom(memory.view(address, values.byteSize()))));
    }

    @Override
    public long stream() {
      return Streams.DEFAULT;
    }

    @Override
    public long freeDeviceBytes() {
      return 0;
    }

    @Override
    public void close() {
      memory.unmap(operands.input(), bytes);
      memory.unmap(operands.output(), bytes);
    }
  }
}
