package dev.muster.harness;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Options;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.sim.Simulation;
import dev.muster.sim.machine.LinkType;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.PeerAccess;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HostsTest {
  private static final Scenario JOB =
      Scenario.of(new StandardJob(64))
          .cpuRanks()
          .options(Options.defaults().bufferSize(4096))
          .layout(Layout.processes(6).onHosts(3));

  @Test
  void eachHostRunsOnItsOwnHardwareAndCountsItsOwnTraffic() {
    Machine machine =
        Machine.of("trays", 2)
            .withHosts(2)
            .withHost(1, tray -> tray.withWiring(old -> old.withPeerAccess(PeerAccess.NONE)));
    List<Simulation> seen = new ArrayList<>();

    Run run =
        Scenario.of(new StandardJob(4096))
            .machine(machine)
            .layout(Layout.processes(4).onHosts(2))
            .modelLinks(seen::add)
            .run();

    RunAssert.assertThatRun(run).keptEveryPromise().succeeded();
    assertThat(seen.getFirst().traffic(0).between(0, 1, LinkType.PCIE)).isPositive();
    assertThat(seen.getFirst().traffic(1).between(0, 1, LinkType.PCIE)).isZero();
    assertThat(seen.getFirst().traffic(1).between(0, 1, LinkType.HOST_MEMORY)).isPositive();
  }

  @Test
  void ranksAreDealtInEvenRunsAndNoProcessSpansHosts() {
    assertThat(Layout.packed(6, 2).onHosts(2))
        .isEqualTo(new Layout(List.of(0, 0, 1, 2, 3, 3), List.of(0, 0, 1, 1)));
    assertThat(Layout.threads(5).onHosts(3).processOfRank()).containsExactly(0, 0, 1, 1, 2);
    assertThatThrownBy(() -> Layout.threads(2).onHosts(3))
        .hasMessageContaining("from 1 to 2 hosts");
  }

  @ParameterizedTest
  @ValueSource(strings = {"reset", "partition", "partition:50ms", "lose-host"})
  void anOutageReadsAsItIsWritten(String effect) {
    assertThat(Fault.parse("1:mmap:2=" + effect)).hasToString("1:mmap:2=" + effect);
  }

  @Test
  void aLostHostTakesItsRanksAndIsNoticedByHeartbeat() {
    Run run = JOB.run("5:@joined=lose-host");

    assertThatRun(run).keptEveryPromise();
    assertThat(run.outcomes())
        .map(Outcome::label)
        .containsExactly("TIMEOUT", "TIMEOUT", "TIMEOUT", "TIMEOUT", "KILLED", "KILLED");
    assertThat(run.outcome(0).message()).contains("the host of rank 4 cannot be reached");
  }

  @Test
  void aBriefPartitionDoesNoHarmAndAResetFailsAll() {
    assertThatRun(JOB.run("5:@joined=partition:200ms")).keptEveryPromise().succeeded();
    Run reset = JOB.run("5:@joined=reset");
    assertThatRun(reset).keptEveryPromise();
    assertThat(reset.outcomes()).map(Outcome::label).containsOnly("REMOTE_ERROR");
  }

  @Test
  void theJudgeWantsThoseOutsideAPartitionToNameARankInside() {
    Run run = JOB.run("5:@joined=partition");
    assertThatRun(run).keptEveryPromise();

    // The same stories, had rank 5 been alone on the host that was cut off.
    Layout other = new Layout(run.layout().processOfRank(), List.of(0, 0, 0, 0, 0, 1));
    Run retold = new Run(run.trial(), other, run.timeout(), run.processes(), run.audit());
    assertThat(retold.breaches())
        .isNotEmpty()
        .allMatch(breach -> breach.kind() == Breach.Kind.SPLIT_STORY);
  }

  @Test
  void eightTimesTheHostsMakeAtMostTwelveTimesTheCalls() {
    assertThat(calls(64)).isLessThanOrEqualTo(12 * calls(8));
  }

  private static long calls(int hosts) {
    Run run =
        JOB.layout(Layout.threads(3 * hosts).onHosts(hosts))
            .run(new Trial(0, List.of(), Detail.LEDGER));
    assertThatRun(run).keptEveryPromise().succeeded();
    assertThat(run.outcome(0).joined().orElseThrow().ring().ranks()).hasSize(3 * hosts);
    return run.audit().calls();
  }
}
