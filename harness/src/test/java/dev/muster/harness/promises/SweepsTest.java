package dev.muster.harness.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Options;
import dev.muster.harness.Layout;
import dev.muster.harness.Scenario;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.sweep.Sweep;
import dev.muster.harness.sweep.SweepReport;
import org.junit.jupiter.api.Test;

/** Short sweeps of the protocol. {@code muster sweep} makes the whole ones. */
class SweepsTest {
  private static final Scenario JOB = Scenario.of(new StandardJob(256));

  private static void sweep(Scenario scenario, int stride) {
    SweepReport report = Sweep.of(scenario).stride(stride).secondFaults(40).explore(40).run();

    assertThat(report.requireClean().runs()).isGreaterThan(200);
  }

  @Test
  void processesOnCpus() {
    sweep(JOB.ranks(3).cpuRanks().options(Options.defaults().bufferSize(4096)), 7);
  }

  @Test
  void twoHostsOfTwoRanks() {
    sweep(
        JOB.layout(Layout.processes(4).onHosts(2))
            .cpuRanks()
            .options(Options.defaults().bufferSize(4096)),
        29);
  }

  @Test
  void processesWithCuMem() {
    sweep(JOB, 23);
  }

  @Test
  void threadsAndProcessesWithIpcHandles() {
    sweep(JOB.layout(Layout.packed(3, 2)).options(Options.defaults().cuMem(false)), 41);
  }

  @Test
  void threadsWithoutPeerAccessThatMeetInADirectory() {
    Options options = Options.defaults().cuMemHost(false).socketDirectory("/run");
    sweep(JOB.topology("rtx4090-2").layout(Layout.threads(2)).options(options), 29);
  }
}
