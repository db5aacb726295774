package dev.muster.conformance;

import dev.muster.MusterException;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.real.RealLab;
import java.util.List;
import org.junit.jupiter.api.Assumptions;

class CudaConformanceTest extends EveryRule {
  @Override
  Lab open() throws InterruptedException {
    try {
      return RealLab.onGpus(List.of());
    } catch (MusterException noDriver) {
      return Assumptions.abort("needs a GPU: " + noDriver.getMessage());
    }
  }

  @Override
  int tries() {
    return 2;
  }
}
