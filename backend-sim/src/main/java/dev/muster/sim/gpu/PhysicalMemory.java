package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.sim.RealProcess;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.memory.Pages;
import dev.muster.sim.memory.RealBytes;
import org.jspecify.annotations.Nullable;

/** Physical memory that the driver made. It goes back to its device with the last reference. */
final class PhysicalMemory extends Pages {
  private static final long SMALL_UNIT = 512;
  private static final long LARGE_UNIT = 2L << 20;

  /** Where it lies; null for the host. */
  final @Nullable SimDevice device;

  final DriverState creator;
  private final long charged;
  private int references = 1;

  private PhysicalMemory(
      DriverState creator, @Nullable SimDevice device, long bytes, long charged) {
    super(bytes, false);
    RealProcess real = creator.space.real();
    if (real != null && device == null) {
      placeIn(new RealBytes(real.share(bytes), 0, creator.client.scheduler()));
    }
    sharedWithDevice();
    this.creator = creator;
    this.device = device;
    this.charged = charged;
  }

  /** Takes memory for the call in progress, in multiples of {@code unit}. */
  static PhysicalMemory allocate(
      DriverState driverState, @Nullable SimDevice device, long bytes, long unit) {
    long charged = roundUp(bytes, unit);
    driverState.client.require(
        bytes > 0 && bytes <= AddressSpace.MOST_BYTES && (device == null || device.take(charged)),
        CudaError.OUT_OF_MEMORY);
    return new PhysicalMemory(driverState, device, bytes, charged);
  }

  /** Takes device memory, which small allocations share more finely than large ones. */
  static PhysicalMemory allocate(DriverState driverState, SimDevice device, long bytes) {
    return allocate(driverState, device, bytes, bytes > LARGE_UNIT / 2 ? LARGE_UNIT : SMALL_UNIT);
  }

  void retain() {
    references++;
  }

  void release() {
    if (--references == 0) {
      discard();
      if (device != null) {
        device.give(charged);
      }
    }
  }
}
