package dev.muster.conformance;

import org.junit.jupiter.api.Assumptions;
import dev.muster.conformance.lab.Lab;
import java.util.List;
import dev.muster.MusterException;
import dev.muster.conformance.real.RealLab;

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
