package dev.muster.conformance.protocol;

import dev.muster.platform.Platform;
import dev.muster.sim.Report;
import dev.muster.sim.SimulatedProcess;
import java.util.Map;

/**
 * Runs a test's body on a simulated process, for parts of the protocol that need only a platform.
 */
final class Alone {
  interface Body {
    void run(Platform platform) throws Exception;
  }

  private Alone() {}

  static Report run(SimulatedJob job, Body body) {
    SimulatedProcess process = job.process(Map.of());
    process.start("main", () -> body.run(job.platformOf.apply(process)));
    return job.run();
  }
}
