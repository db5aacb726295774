package dev.muster.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.conformance.lab.Route;
import dev.muster.conformance.real.RealLab;
import dev.muster.conformance.rules.Rules;
import dev.muster.cuda.HostBackend;
import dev.muster.harness.Run;
import java.util.List;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

class HostConformanceTest extends EveryRule {
  @Override
  Lab open() throws InterruptedException {
    Assumptions.assumeTrue(
        System.getProperty("os.name").equals("Linux"), "the host backend needs Linux");
    return RealLab.onCpus();
  }

  @Override
  int tries() {
    return 1;
  }

  @Test
  void atLeastAThirdOfTheRulesApply() {
    assertThat(Rules.all())
        .filteredOn(rule -> rule.obstacle(lab()).isEmpty())
        .hasSizeGreaterThan(Rules.all().size() / 3);
  }

  @Test
  void linuxShowsALeakThatTheLedgerCannotSee() {
    Job job =
        Job.of(lab().sites().getFirst(), List.of(new RankSpec(0, RankSpec.CPU, 0)), Route.BEST, 0);

    Run run = lab().run(job, _ -> HostBackend.platform().descriptors().createEventFd());

    assertThat(run.leaks()).isEmpty();
    assertThat(run.breaches()).singleElement().asString().startsWith("leak: descriptors went from");
  }
}
