package com.example.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.harness.Breach;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.sweep.Finding;
import dev.muster.harness.sweep.Sweep;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import org.junit.jupiter.api.Test;

/** Finds each planted bug with the plain API, prints the report and replays it. */
class BuggyEngineTest {
  private final Scenario scenario =
      EngineTest.modelOnDisk(Scenario.of(BuggyEngineTest::start).ranks(3));

  private static void start(Rank rank) throws Exception {
    try (Communicator comm = rank.join();
        ExecutorService pool = rank.newExecutor(2);
        Buffer weights = new BuggyEngine(rank.platform(), comm, pool, rank.newLock()).start()) {
      assertThat(weights.readFloats(2)).containsExactly(1.5f, 6f);
    }
  }

  @Test
  void findsTheRaceWithNoFaultAtAll() {
    Finding race =
        find(Breach.Kind.WRONG_RESULT, Sweep.of(scenario).kinds(Set.of()).explore(5_000));

    assertThat(race.run().trial().faults()).isEmpty();
    assertThat(race.toString()).contains("to contain exactly");
  }

  @Test
  void findsTheLeakAndShowsWhereItWasAcquired() {
    Finding leak = find(Breach.Kind.LEAK, Sweep.of(scenario).kinds(Set.of(FaultKind.ERROR)));

    assertThat(leak.run().trial().faults()).hasSize(1);
    assertThat(leak.toString()).contains("MAPPING", "from mmap", "BuggyEngine.start");
  }

  @Test
  void findsTheHangAndShowsWhoWaits() {
    Finding hang = find(Breach.Kind.HANG, Sweep.of(scenario).kinds(Set.of(FaultKind.KILL)));

    assertThat(hang.run().layout().ranks()).isEqualTo(2);
    assertThat(hang.toString()).contains("BuggyEngine.awaitOthers", "=kill");
  }

  /** Looks for one kind of breach alone, so that the other two bugs do not end the sweep first. */
  private Finding find(Breach.Kind kind, Sweep sweep) {
    Finding finding = sweep.only(kind).stopAtFirstFailure().run().findings().getFirst();
    System.out.println(finding + "\n");

    Run replayed = scenario.replay(finding.replay());
    assertThat(replayed.breaches()).extracting(Breach::kind).contains(kind);
    assertThat(replayed.traceHash()).isEqualTo(finding.run().traceHash());
    return finding;
  }
}
