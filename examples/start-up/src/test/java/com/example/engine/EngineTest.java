package com.example.engine;

import static dev.muster.harness.fault.FaultKind.ERROR;
import static dev.muster.harness.fault.FaultKind.INTERRUPT;
import static dev.muster.harness.fault.FaultKind.KILL;
import static dev.muster.harness.junit.Faults.EVERY_CALL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.harness.Rank;
import dev.muster.harness.Scenario;
import dev.muster.harness.junit.Simulated;
import dev.muster.sim.machine.Machine;
import java.util.List;
import java.util.concurrent.ExecutorService;

/** The test that you would write. Put {@link BuggyEngine} in it to see it fail. */
class EngineTest {
  // Without kinds it tries every kind of fault, which takes longer.
  @Simulated(
      topology = "nvidia-smi-topo.txt",
      ranks = 2,
      faults = EVERY_CALL,
      kinds = {ERROR, KILL, INTERRUPT},
      with = "modelOnDisk")
  void startUpCleansUpAfterAnyFailure(Rank rank) throws Exception {
    try (Communicator comm = rank.join();
        ExecutorService pool = rank.newExecutor(2);
        Buffer weights = new Engine(rank.platform(), comm, pool, rank.newLock()).start()) {
      assertThat(weights.readFloats(2)).containsExactly(1.5f, 6f);
    }
  }

  static Scenario modelOnDisk(Scenario scenario) {
    Machine machine = scenario.machine().withFile(Model.INDEX, "2");
    for (List<String> files : Model.FILES) {
      for (String file : files) {
        machine = machine.withFile(file, "1.5");
      }
    }
    return scenario.machine(machine);
  }
}
