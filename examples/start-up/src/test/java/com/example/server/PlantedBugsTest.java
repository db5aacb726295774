package com.example.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.harness.Breach;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.sweep.Finding;
import dev.muster.harness.sweep.Sweep;
import dev.muster.sim.KernelStandIn;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Finds each planted bug with the plain API, and prints its report. No test looks at a value. */
class PlantedBugsTest {
  /** The kernel computes nothing here: its stand-in only declares which arguments it uses. */
  private static Scenario serverWith(Bug bug) {
    return Scenario.of(rank -> ServerTest.serve(rank, bug))
        .kernel("matvec", KernelStandIn.NOTHING.reads(0, 1).writes(2));
  }

  @ParameterizedTest
  @CsvSource({
    "LAUNCH_BEFORE_UPLOAD,     a copy to the device",
    "CLEAR_ON_ANOTHER_STREAM,  a fill",
    "ALL_REDUCE_BEFORE_KERNEL, allReduce(",
    "READ_BEFORE_AWAIT,        a copy to the host"
  })
  void everySeedFindsTheRaceWithTheLineOfEachSide(Bug bug, String side) {
    for (int seed = 0; seed < 200; seed++) {
      Run run = serverWith(bug).run(Trial.of(seed, List.of()));

      assertThat(run.breaches())
          .as("seed %d", seed)
          .anySatisfy(
              breach ->
                  assertThat(breach.detail())
                      .contains("DATA_RACE", side)
                      .containsPattern("(?s)Server.infer.*Server.infer"));
    }
    System.out.println(serverWith(bug).run().breaches().getFirst() + "\n");
  }

  @Test
  void aSweepFindsTheLeakAndShowsWhereItWasAcquired() {
    Finding leak = find(Breach.Kind.LEAK, Bug.LEAK_ON_ERROR);

    assertThat(leak.toString()).contains("PINNED_MEMORY", "Server.loadWeights");
  }

  @Test
  void aSweepFindsTheSilentFailureAndSaysWhatToDo() {
    Finding silence = find(Breach.Kind.SLOW_NOTICE, Bug.SILENT_FAILURE);

    assertThat(silence.toString()).contains("failed before it joined", "Backend.abortJoin");
  }

  private static Finding find(Breach.Kind kind, Bug bug) {
    Scenario scenario = serverWith(bug);
    Sweep sweep = Sweep.of(scenario).ownCallsOnly().kinds(Set.of(FaultKind.ERROR)).only(kind);
    Finding finding = sweep.stopAtFirstFailure().run().findings().getFirst();
    System.out.println(finding + "\n");

    Run replayed = scenario.replay(finding.replay());
    assertThat(replayed.breaches()).extracting(Breach::kind).contains(kind);
    assertThat(replayed.traceHash()).isEqualTo(finding.run().traceHash());
    return finding;
  }
}
