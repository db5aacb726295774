package dev.muster.harness;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Options;
import dev.muster.harness.Breach.Kind;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.sweep.Finding;
import dev.muster.harness.sweep.Sweep;
import dev.muster.harness.sweep.SweepReport;
import dev.muster.sim.machine.Machine;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A test that would prove nothing does not pass, and a mistake is told with its remedy. */
class MistakesTest {
  private static final Scenario JOB = Scenario.of(rank -> rank.point("joined"));
  private static final Scenario LEAKY =
      Scenario.of(rank -> rank.platform().memory().mapAnonymous(4096));

  @Test
  void aSweepFailsIfAFaultForEveryRunNeverStrikes() {
    Sweep sweep = Sweep.of(JOB).explore(0).secondFaults(0).only(Kind.LEAK);
    Sweep mistyped =
        sweep.always(Fault.parseAll("1:@jioned=kill")).always(Fault.parseAll("0:@joined=kill"));
    SweepReport report = mistyped.run();

    assertThat(report.isClean()).isFalse();
    assertThat(report.findings()).map(Finding::kind).containsExactly(Kind.MISSED_FAULT);
    assertThat(report.toString()).contains("never reached [1:@jioned:1=kill]");
    assertThat(mistyped.ignoring(Kind.MISSED_FAULT).run().isClean()).isTrue();
    assertThat(sweep.always(Fault.parseAll("1:@joined=kill")).run().isClean()).isTrue();
  }

  @Test
  void aRunHasNotEndedCleanlyIfItsFaultNeverStruck() {
    assertThatThrownBy(() -> assertThatRun(JOB.run("1:@jioned=kill")).endedCleanly())
        .hasMessageContaining("[1:@jioned:1=kill] to strike");
    assertThat(JOB.run("0:@joined=intrude:junk").missedFaults())
        .containsExactly(Fault.parse("0:@joined=intrude:junk"));
  }

  @Test
  void aKindOfFaultThatCannotHappenIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Sweep.of(JOB).kinds(Set.of(FaultKind.KILL, FaultKind.PARTITION)))
        .withMessageStartingWith("PARTITION is no kind");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Sweep.of(JOB.restartAfter(Duration.ZERO)).kinds(Set.of(FaultKind.ERROR)))
        .withMessageEndingWith("choose from [SHORT, DELAY, KILL, TERMINATE]");
  }

  @Test
  void aFaultThatCannotHappenIsRefused() {
    for (String outage : Set.of("0=reset", "0=partition", "0=lose-host")) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> JOB.run(outage))
          .withMessageContaining("Layout.onHosts");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> Sweep.of(JOB).always(Fault.parseAll(outage)))
          .withMessageContaining("Layout.onHosts");
    }
    for (Scenario onCpus : Set.of(JOB.cpuRanks(), JOB.options(Options.defaults().cpu(true)))) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> onCpus.run("0=lose-gpu"))
          .withMessageContaining("simulated GPU");
    }
    Machine spread = Machine.of("two", 2).withHosts(2).withProcess(1, setup -> setup.withHost(1));
    assertThat(JOB.machine(spread).run("0=partition, 1=lose-gpu").missedFaults()).isEmpty();
  }

  @Test
  void settersRefuseNonsenseAtOnce() {
    assertThatNullPointerException().isThrownBy(() -> Scenario.of(null)).withMessage("code");
    assertThatNullPointerException().isThrownBy(() -> JOB.kernel("k", null)).withMessage("standIn");
    assertThatNullPointerException().isThrownBy(() -> JOB.environment("A", null));
    assertThatNullPointerException().isThrownBy(() -> JOB.options(null));
    assertThatNullPointerException().isThrownBy(() -> JOB.check(null));
    assertThatNullPointerException().isThrownBy(() -> Effect.intrude(null));
    assertThatNullPointerException().isThrownBy(() -> Effect.fail(null));
    assertThatIllegalArgumentException().isThrownBy(() -> JOB.environment("A=", "b"));
    assertThatIllegalArgumentException().isThrownBy(() -> JOB.restartAfter(Duration.ofNanos(-1)));
    assertThatIllegalArgumentException().isThrownBy(() -> JOB.timeLimit(Duration.ZERO));
    assertThatIllegalArgumentException().isThrownBy(() -> JOB.watchdog(Duration.ZERO));
  }

  @Test
  void whatASweepIgnoresAddsUp() {
    Sweep sweep = Sweep.of(LEAKY).kinds(Set.of()).explore(0);

    assertThat(sweep.ignoring(Kind.LEAK).ignoring(Kind.HANG).run().isClean()).isTrue();
    assertThat(sweep.only(Kind.HANG).ignoring(Kind.VIOLATION).run().isClean()).isTrue();
    assertThat(sweep.ignoring(Kind.HANG).only(Kind.LEAK).run().isClean()).isFalse();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> sweep.ignoring(Kind.LEAK).only(Kind.LEAK));
  }

  @Test
  void aPointIsNamedWithoutItsSign() {
    assertThat(Scenario.of(rank -> rank.point("@x")).run().outcome(0).message())
        .contains("'@x' cannot name a point; leave out the @");
  }

  @Test
  void aThreadOfOnesOwnIsToldOfTheRanks() {
    RankCode code =
        rank -> CompletableFuture.runAsync(() -> rank.platform().sockets().create()).join();

    assertThat(Scenario.of(code).ranks(1).run().outcome(0).message())
        .contains("rank.startThread", "rank.newExecutor", "freeRunning");
  }
}
