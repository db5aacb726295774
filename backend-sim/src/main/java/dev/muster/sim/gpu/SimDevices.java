package dev.muster.sim.gpu;

import dev.muster.platform.IpcHandle;
import dev.muster.sim.GpuTraffic;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.sched.Scheduler;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The GPUs of one host, and the allocations that its processes have exported. */
public final class SimDevices {
  private static final long HANDLE_MAGIC = 0x6d75_7374_6572_4950L;

  final Machine machine;

  /** Null unless links are modelled. */
  final @Nullable Interconnect links;

  private final int host;
  private final List<SimDevice> devices = new ArrayList<>();
  private final List<Allocation> exported = new ArrayList<>();

  public SimDevices(Machine machine, int host, Scheduler scheduler, boolean modelLinks) {
    this.machine = machine;
    this.links = modelLinks ? new Interconnect(machine, scheduler) : null;
    this.host = host;
    for (int gpu = 0; gpu < machine.gpus().size(); gpu++) {
      devices.add(new SimDevice(machine, gpu));
    }
  }

  /** The free bytes of each. */
  public Stream<Long> freeBytes() {
    return devices.stream().map(SimDevice::freeBytes);
  }

  /** What the links have carried, if they are modelled. */
  public Optional<GpuTraffic> traffic() {
    return Optional.ofNullable(links).map(Interconnect::traffic);
  }

  /** Makes a GPU fall off the bus. */
  public void lose(int gpu) {
    devices.get(gpu).lose();
  }

  SimDevice get(int gpu) {
    return devices.get(gpu);
  }

  UUID uuid(SimDevice device) {
    return machine.uuid(host, device.index);
  }

  IpcHandle export(Allocation allocation) {
    exported.add(allocation);
    return handle(exported.size() - 1);
  }

  @Nullable Allocation find(IpcHandle handle) {
    int number = ByteBuffer.wrap(handle.bytes()).getInt();
    boolean known = number >= 0 && number < exported.size() && handle(number).equals(handle);
    return known ? exported.get(number) : null;
  }

  private IpcHandle handle(int number) {
    return IpcHandle.of(
        ByteBuffer.allocate(IpcHandle.BYTES)
            .putInt(number)
            .putInt(host)
            .putLong(HANDLE_MAGIC)
            .array());
  }
}
