package dev.muster.core.network;

import dev.muster.core.control.Job;
import dev.muster.core.device.Gpu;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Patience;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Driver;
import dev.muster.platform.Memory;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** Finds whether a plugin could reach a GPU's memory itself. It runs on the plugin's task. */
final class GpuDirect {
  static final Duration CONNECT_TIME = Duration.ofSeconds(2);
  private static final int FIRST_DRIVER_THAT_SAYS = 11030;
  private static final int TRIAL_BYTES = 2 << 20;

  private GpuDirect() {}

  static boolean probe(
      Site site, Errands errands, Choice.ThePlugin plugin, Gpu gpu, PluginLog log) {
    Driver driver = site.platform().driver();
    if (driver.version() >= FIRST_DRIVER_THAT_SAYS) {
      try {
        return driver.attribute(DeviceAttribute.GPU_DIRECT_RDMA_SUPPORTED, gpu.identity().ordinal())
            != 0;
      } catch (PlatformException e) {
        site.job().log().info("the driver does not say if it has GPUDirect: " + e.getMessage());
      }
    }
    OptionalInt able =
        IntStream.range(0, plugin.devices().size())
            .filter(index -> (plugin.devices().get(index).pointers() & Plugin.CUDA) != 0)
            .findFirst();
    return able.isPresent()
        && log.quietly(
            () -> byTrial(new Device(site, errands, plugin.net(), able.getAsInt()), gpu));
  }

  /** Connects the device to itself, and registers the GPU's memory at each end. */
  private static boolean byTrial(Device device, Gpu gpu) {
    DeviceMemory deviceMemory = gpu.platform().deviceMemory();
    try (Owner.Part held = device.errands().held().part();
        Owner.Part listening = device.errands().listeners().part()) {
      Owner owner = held.owner();
      Handshake sender;
      Handshake receiver;
      long memory;
      long registration;
      try {
        long handle = device.errands().map(2L * Plugin.HANDLE_BYTES, owner);
        receiver = device.accept(handle, listening.owner(), owner);
        Memory host = gpu.platform().memory();
        host.view(handle + Plugin.HANDLE_BYTES, Plugin.HANDLE_BYTES)
            .copyFrom(host.view(handle, Plugin.HANDLE_BYTES));
        sender = device.connect(handle + Plugin.HANDLE_BYTES, owner);
        if (!meet(device.site().job(), sender, receiver)) {
          return false;
        }
        memory = gpu.acquire(owner, () -> deviceMemory.allocate(TRIAL_BYTES), deviceMemory::free);
        registration = register(device, sender, memory);
      } catch (PlatformException e) {
        return false;
      }
      device.net().deregister(registration, sender.comm().orElseThrow());
      device.net().deregister(register(device, receiver, memory), receiver.comm().orElseThrow());
      return true;
    }
  }

  private static long register(Device device, Handshake end, long memory) {
    return device.net().register(end.comm().orElseThrow(), memory, TRIAL_BYTES, Plugin.CUDA);
  }

  /** Either end may need the other to go on, so they take turns. */
  private static boolean meet(Job job, Handshake sender, Handshake receiver) {
    Deadline deadline = job.after(CONNECT_TIME);
    BooleanSupplier both =
        () -> {
          boolean connected = sender.poll().isPresent();
          return receiver.poll().isPresent() && connected;
        };
    return Interrupts.deferred(() -> Patience.poll(job.platform().tasks(), both, deadline));
  }
}
