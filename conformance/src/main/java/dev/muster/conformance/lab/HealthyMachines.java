package dev.muster.conformance.lab;

import dev.muster.platform.DeviceAttribute;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import java.util.List;

/** The healthy machines that generated jobs are simulated on. */
final class HealthyMachines {
  private HealthyMachines() {}

  /** Simplest first, which is where a counterexample shrinks to. */
  static List<Machine> machines() {
    return List.of(
        Machine.preset("single-h100"),
        Machine.preset("no-gpu"),
        Machine.preset("rtx4090-2"),
        Machine.preset("dgx-a100"),
        Machine.preset("dgx1-v100"),
        renumbered(Machine.preset("pcie-8")),
        renumbered(Machine.of("old", 3)).withDriver(CudaDriver.of(11030)),
        Machine.of("first-with-cumem", 2).withDriver(CudaDriver.of(12000)),
        Machine.preset("rtx4090-2").withDriver(CudaDriver.of(12020)),
        Machine.preset("gb200").withDriver(CudaDriver.of(12060)),
        Machine.of("no-virtual-memory", 2)
            .withDriver(CudaDriver.of(12050))
            .withEveryGpu(
                gpu -> gpu.withAttribute(DeviceAttribute.VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0)),
        Machine.of("no-sys-nice", 2)
            .withEveryGpu(gpu -> gpu.withCuMemHost(Gpu.CuMemHost.CREATE_REFUSED)));
  }

  /** NVML's order is neither that of the ordinals nor that of the PCI addresses. */
  private static Machine renumbered(Machine machine) {
    int count = machine.gpus().size();
    return machine
        .withName("renumbered " + machine.name())
        .withEveryGpu(gpu -> gpu.withNvmlIndex((gpu.nvmlIndex() * 7 + 2) % count));
  }
}
