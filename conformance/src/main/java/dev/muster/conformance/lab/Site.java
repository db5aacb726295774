package dev.muster.conformance.lab;

import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A machine on which a job can run.
 *
 * @param model what to simulate; none for the real machine
 * @param gpus those that ranks may use; with none they run on CPUs
 */
public record Site(Optional<Machine> model, List<Device> gpus) {
  /** Copies the list. */
  public Site {
    gpus = List.copyOf(gpus);
  }

  /** A simulated machine, with all of its working GPUs. */
  public static Site of(Machine machine) {
    List<Device> gpus = new ArrayList<>();
    for (int place : machine.view(machine.defaultProcess()).cudaDevices()) {
      var gpu = machine.gpus().get(place);
      gpus.add(new Device(gpus.size(), gpu.name(), gpu.uuid(), gpu.busId()));
    }
    return new Site(Optional.of(machine), gpus);
  }

  @Override
  public String toString() {
    return model
        .map(machine -> machine.name() + " with CUDA " + machine.driver().versionText())
        .orElse("this machine");
  }
}
