package dev.muster.sim.gpu;

import dev.muster.sim.KernelStandIn;
import java.lang.foreign.MemorySegment;

/** One launch of a user's kernel, played by its stand-in. */
final class UserKernel extends Work implements KernelStandIn.Launch {
  private final KernelStandIn standIn;
  private final int blocks;
  private final int threads;
  private final long[] arguments;

  UserKernel(
      SimStream stream,
      String name,
      KernelStandIn standIn,
      int blocks,
      int threads,
      long[] arguments) {
    super(stream, "kernel " + name);
    this.standIn = standIn;
    this.blocks = blocks;
    this.threads = threads;
    this.arguments = arguments.clone();
  }

  @Override
  boolean advance() {
    if (occupy(1) == 0) {
      return waitForRoom(1);
    }
    standIn.run(this);
    return true;
  }

  @Override
  public int blocks() {
    return blocks;
  }

  @Override
  public int threads() {
    return threads;
  }

  @Override
  public long argument(int index) {
    return arguments[index];
  }

  @Override
  public int getInt(long address) {
    return context.bus.word(address, 4).getInt();
  }

  @Override
  public void setInt(long address, int value) {
    context.bus.setInt(address, value);
  }

  @Override
  public long getLong(long address) {
    return context.bus.word(address, 8).getLong();
  }

  @Override
  public void setLong(long address, long value) {
    context.bus.setLong(address, value);
  }

  @Override
  public void read(long address, MemorySegment target) {
    context.bus.read(address, target, DeviceBus.By.KERNEL);
  }

  @Override
  public void write(long address, MemorySegment source) {
    context.bus.write(address, source, DeviceBus.By.KERNEL);
  }
}
