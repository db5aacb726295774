package dev.muster.harness.promises;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.harness.Breach;
import dev.muster.harness.Outcome;
import dev.muster.harness.RankCode;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.sweep.Sweep;
import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RestartTest {
  private static final Scenario RESTARTING =
      Scenario.of(new StandardJob(64).rejoining(1)).ranks(3).restartAfter(Duration.ofMillis(100));

  @ParameterizedTest
  @ValueSource(strings = {"0=kill", "1:@joined=kill", "2:cuMemcpyHtoD:2=kill"})
  void survivorsAndTheReplacementJoinTheNextGeneration(String fault) {
    Run run = RESTARTING.run(fault);

    assertThatRun(run).keptEveryPromise().succeeded().holdsNothing();
    assertThat(run.processes()).hasSize(4);
    assertThat(run.outcomes())
        .map(rank -> rank.joined().orElseThrow().generation())
        .containsOnly(1);
  }

  @Test
  void aKillAtAnyCallIsSurvived() {
    Sweep.of(RESTARTING.cpuRanks().options(Options.defaults().bufferSize(4096)))
        .kinds(Set.of(FaultKind.KILL))
        .stride(2)
        .secondFaults(0)
        .explore(0)
        .run()
        .requireClean();
  }

  @Test
  void theJudgeNoticesSurvivorsThatDoNotRejoin() {
    Run run = Scenario.of(new StandardJob(64)).restartAfter(Duration.ZERO).run("1:@joined=kill");

    assertThat(run.breaches()).map(Breach::kind).containsOnly(Breach.Kind.NEEDLESS_FAILURE);
  }

  /**
   * The third process is rank 1 of generation 0, and may come before, among or after the others.
   */
  @ParameterizedTest
  @ValueSource(
      strings = {"", "2=late:100ms", "0=late:100ms 1=late:100ms", "1=late:1s 2=late:500ms"})
  void aStragglerIsRefusedAndHarmsNobody(String arrivals) {
    RankCode code =
        rank -> {
          boolean straggler = rank.index() == 2;
          Options options = rank.options().generation(straggler ? 0 : 1);
          try (Communicator comm =
              rank.backend().join(rank.id(), Math.min(rank.index(), 1), 2, options)) {
            rank.sleep(Duration.ofSeconds(1));
            comm.barrier();
          }
        };
    Scenario scenario =
        Scenario.of(code)
            .ranks(3)
            .check(
                run -> {
                  assertThat(run.outcomes())
                      .map(Outcome::label)
                      .containsExactly("SUCCESS", "SUCCESS", "RANK_MISMATCH");
                  assertThatRun(run).said("generation 0", "superseded");
                });

    Sweep.of(scenario)
        .always(Fault.parseAll(arrivals))
        .kinds(Set.of())
        .secondFaults(0)
        .explore(20)
        .ignoring(Breach.Kind.NEEDLESS_FAILURE)
        .run()
        .requireClean();
  }
}
