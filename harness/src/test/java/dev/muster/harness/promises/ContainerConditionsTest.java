package dev.muster.harness.promises;

import static dev.muster.harness.RunAssert.assertThatRun;
import static dev.muster.harness.promises.FieldConditionsTest.job;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.harness.RankCode;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.sweep.Sweep;
import dev.muster.platform.Platform;
import dev.muster.platform.Storage;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Machine;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Ways in which containers have broken start-up for users of other libraries. */
class ContainerConditionsTest {
  private static final long MIB = 1 << 20;
  private static final String SHARED = "/shared";

  @Test
  void f1_aSmallShmDoesNotMatterWhereMemfdWorks() {
    assertThatRun(inDocker(8, false).run()).keptEveryPromise().succeeded();
  }

  @Test
  void f1_aFullShmIsReportedWithTheNeedTheRoomAndTheFlag() {
    assertThatRun(inDocker(6, true).run()).keptEveryPromise().succeeded();

    assertThatRun(inDocker(7, true).run())
        .endedCleanly()
        .holdsNothing()
        .said("/dev/shm", "free", "--shm-size");
  }

  @Test
  void f2_pagesAreReservedSoThatAFullShmIsNoBusError() {
    RankCode sizesOnly =
        rank -> {
          Platform platform = rank.platform();
          int file = platform.storage().open("/dev/shm", Storage.Open.UNNAMED);
          platform.storage().resize(file, MIB);
          platform.words().store(platform.memory().mapShared(file, MIB), 1);
        };
    Machine full = allIn(Container.isolated("docker").withMemfdRefused(true).withShmBytes(0));

    assertThat(Scenario.of(sizesOnly).machine(full).run().toString()).contains("BUS_ERROR");
    assertThatRun(job(2).machine(full).run()).endedCleanly().said("ENOSPC");
  }

  @Test
  void f3_aKillAtAnyCallLeavesNoName() {
    Scenario scenario =
        inDocker(2, true)
            .cpuRanks()
            .options(Options.defaults().bufferSize(4096))
            .check(run -> assertThatRun(run).holdsNothing());

    kills(scenario).run().requireClean();
  }

  @Test
  void f3_theNextJobRemovesTheSocketFilesOfTheDeadAndNoOthers() {
    RankCode twoJobs =
        rank -> {
          if (rank.index() == 2) {
            rank.sleep(Duration.ofSeconds(1));
            List<String> before = rank.platform().storage().list("/run");
            rank.backend().join(rank.backend().newId(), 0, 1, rank.options()).close();
            assertThat(rank.platform().storage().list("/run"))
                .hasSize(before.size() / 2)
                .isNotEmpty();
          } else {
            // Each waits alone in a job of its own, and so has its sockets there.
            rank.backend().join(rank.backend().newId(), 0, 2, rank.options()).close();
          }
        };

    Run run =
        Scenario.of(twoJobs)
            .ranks(3)
            .options(Options.defaults().socketDirectory("/run"))
            .run("0=late:100ms, 0:ppoll=kill");

    assertThatRun(run).endedCleanly().holdsNothing().failedWith(Result.TIMEOUT, 1);
    assertThat(run.processes().getFirst().held()).isNotEmpty();
  }

  @Test
  void f14_containersThatShareOnlyANameDoNotMeetAndAreToldWhy() {
    assertThatRun(job(2).machine(twins(List.of())).run())
        .endedCleanly()
        .failedWith(Result.TIMEOUT, 0, 1)
        .said("MUSTER_SOCKET_DIR");
  }

  @Test
  void f14_equalHostNamesAndPidsAreNotTakenForOneProcess() {
    Run run =
        job(2)
            .machine(twins(List.of(SHARED)))
            .options(Options.defaults().socketDirectory(SHARED))
            .run();

    assertThatRun(run).keptEveryPromise().succeeded().holdsNothing();
    assertThat(run.outcome(0).joined().orElseThrow().links())
        .filteredOn(link -> link.to() == 1)
        .map(Link::kind)
        .containsAnyOf(LinkKind.IPC_DEVICE, LinkKind.SHARED_HOST);
  }

  private static Machine allIn(Container container) {
    return Machine.preset("pcie-8")
        .withContainer(container)
        .withEveryProcess(process -> process.withContainer(container.name()));
  }

  /**
   * With their annexes, six of these link buffers fit in Docker's /dev/shm, and the seventh does
   * not.
   */
  private static Scenario inDocker(int ranks, boolean memfdRefused) {
    return job(ranks)
        .machine(allIn(Container.isolated("docker").withMemfdRefused(memfdRefused)))
        .options(Options.defaults().peerAccess(false).cuMemHost(false).bufferSize(10 * MIB));
  }

  /** Two containers with one host name, in each of which the rank has the same pid. */
  private static Machine twins(List<String> shared) {
    Machine machine = Machine.preset("dgx-a100");
    for (int process = 0; process < 2; process++) {
      String name = "pod-" + process;
      machine =
          machine
              .withContainer(
                  Container.isolated(name).withHostname("worker").withSharedDirectories(shared))
              .withProcess(process, setup -> setup.withContainer(name));
    }
    return machine;
  }

  private static Sweep kills(Scenario scenario) {
    return Sweep.of(scenario).kinds(Set.of(FaultKind.KILL)).secondFaults(0).explore(0);
  }
}
