package dev.muster.conformance;

import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.SimLab;
import dev.muster.conformance.lab.TwoHosts;
import dev.muster.conformance.real.Hosts;
import dev.muster.conformance.real.RealLab;
import java.util.Optional;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Nested;

/** Every rule that applies, on 2 hosts of 2 ranks. */
class TwoHostsTest {
  @Nested
  class Simulated extends EveryRule {
    @Override
    Lab open() {
      return new TwoHosts(SimLab.varied());
    }

    @Override
    int tries() {
      return 2;
    }
  }

  @Nested
  class InNamespaces extends EveryRule {
    @Override
    Lab open() throws InterruptedException {
      Optional<String> refusal = Hosts.refusal();
      Assumptions.assumeTrue(refusal.isEmpty(), refusal.orElse(""));
      return new TwoHosts(RealLab.onCpus());
    }

    @Override
    int tries() {
      return 1;
    }
  }
}
