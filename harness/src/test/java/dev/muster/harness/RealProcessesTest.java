package dev.muster.harness;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.junit.Simulated;
import dev.muster.harness.sweep.Finding;
import dev.muster.harness.sweep.Sweep;
import dev.muster.platform.Memory;
import java.io.FileInputStream;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A user's own code, in real processes. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "the real backends need Linux")
class RealProcessesTest {
  private static final Options PATIENT = Options.defaults().timeout(Duration.ofSeconds(30));
  private static final List<InputStream> FORGOTTEN = new ArrayList<>();

  /** Leaks the first mapping if the second fails. */
  private static void mapTwice(Rank rank) {
    Memory memory = rank.platform().memory();
    try (Communicator comm = rank.join()) {
      long first = memory.mapAnonymous(4096);
      memory.unmap(memory.mapAnonymous(4096), 4096);
      memory.unmap(first, 4096);
      comm.barrier();
    }
  }

  @Test
  void aSweepFindsALeakAndItsLine() {
    Scenario scenario = Scenario.onHost(RealProcessesTest::mapTwice).options(PATIENT);
    Finding leak =
        Sweep.of(scenario)
            .ownCallsOnly()
            .kinds(Set.of(FaultKind.ERROR))
            .stopAtFirstFailure()
            .run()
            .findings()
            .getFirst();
    assertThat(leak.toString())
        .contains("leak: MAPPING", "RealProcessesTest.mapTwice", "own.mmap:2=ENOMEM");
    assertThat(ProcessHandle.current().children()).isEmpty();
  }

  @Test
  void aLeakThatNoLedgerSeesIsFoundByTheCensusAndChecksApply() {
    Scenario leaking =
        Scenario.onHost(_ -> FORGOTTEN.add(new FileInputStream("/dev/null"))).ranks(1);
    assertThat(leaking.run().breaches())
        .singleElement()
        .asString()
        .contains("leak: descriptors went from");
    Scenario checked = Scenario.onHost(_ -> {}).ranks(1).check(run -> assertThatRun(run).blamed(0));
    assertThat(checked.run().breaches())
        .extracting(Breach::kind)
        .containsExactly(Breach.Kind.WRONG_RESULT);
  }

  @Simulated(backend = "host", inject = "1:@joined=kill", with = "patient")
  void anAnnotatedMethodRunsInEachProcess(Rank rank) {
    assertThat(System.getProperty("sun.java.command")).endsWith("RankProcess");
    try (Communicator comm = rank.join()) {
      rank.point("joined");
      assertThatThrownBy(comm::barrier)
          .isInstanceOf(MusterException.class)
          .hasMessageContaining("rank 1");
    }
  }

  static Scenario patient(Scenario scenario) {
    return scenario.options(PATIENT);
  }

  @Test
  void whatCannotRunForRealIsRefusedBeforeAnyProcessStarts() {
    Object captured = new Object();
    assertThatThrownBy(() -> Scenario.onHost(_ -> captured.notify()))
        .hasMessageContainingAll("java.lang.Object", "static method");
    Scenario scenario = Scenario.onHost(_ -> {});
    assertThatThrownBy(() -> scenario.layout(Layout.processes(2).onHosts(2)).run())
        .hasMessageContaining("only the simulator");
    assertThatThrownBy(() -> scenario.run("0:mmap=lose-gpu")).hasMessageContaining("simulated GPU");
  }
}
