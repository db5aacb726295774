package dev.muster.cli.run;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Invocation;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.job.JobScript;
import dev.muster.cli.job.JobSpec;
import dev.muster.cli.job.Mode;
import dev.muster.cli.job.OptionFlags;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.real.RealRunner;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@EnabledOnOs(value = OS.LINUX, disabledReason = "the real backends need Linux")
class HostProcessesTest {
  /** A call that each rank makes once the others know of it, and before its join returns. */
  private static final String DURING_JOIN = "pthread_mutex_trylock";

  private static final RealRunner THREE = runner(3, new OptionFlags());

  @AfterAll
  static void endWorkers() {
    THREE.close();
  }

  @Test
  void f26FourProcessesHoldNoMoreAfter100Rounds() {
    Invocation run = host("--ranks 4 --rounds 100 --bytes 1K");
    assertThat(run.status()).as(run.out()).isZero();
    assertThat(run.column("links", "kind")).hasSize(12).containsOnly("SHARED_HOST");
    assertThat(run.column("census", "name"))
        .containsExactly("DESCRIPTORS", "SHARED_MAPPINGS", "THREADS", "SHM_ENTRIES");
    assertThat(run.column("census", "after")).isEqualTo(run.column("census", "before"));
    assertThat(run.json().has("traceHash")).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {DURING_JOIN, "@reducing"})
  void everySurvivorNamesTheKilledRank(String point) {
    for (int victim = 0; victim < 3; victim++) {
      Run run = run(victim + ":" + point + "=kill");
      for (Outcome outcome : run.outcomes()) {
        if (outcome.rank() == victim) {
          assertThat(outcome.label()).isEqualTo("KILLED");
          assertThat(outcome.joined().isEmpty()).isEqualTo(point.equals(DURING_JOIN));
        } else {
          assertThat(outcome.label()).as("%s", run).isEqualTo("REMOTE_ERROR");
          assertThat(outcome.culprit()).hasValue(victim);
        }
      }
    }
  }

  @Test
  void f3KillingAllLeavesNoNameAndTheNextJobRuns() {
    Run killed = run("0:@joined=kill 1:@joined=kill 2:@joined=kill");
    assertThat(killed.orphans()).isEmpty();
    assertThat(killed.outcomes()).noneMatch(Outcome::succeeded);
    assertThat(run("").succeeded()).isTrue();
  }

  @Test
  void aStoppedProcessIsNamedAndThenWoken() {
    OptionFlags settings = new OptionFlags();
    settings.timeoutByDefault(Duration.ofSeconds(2));
    try (RealRunner two = runner(2, settings)) {
      Run run = two.run(Trial.of(0, Fault.parseAll("1:@joined=stall")));
      assertThat(run.outcome(0).label()).as("%s", run).isEqualTo("TIMEOUT");
      assertThat(run.outcome(0).culprit()).hasValue(1);
      assertThat(run.outcome(1).ending()).isEqualTo(Outcome.Ending.FAILED);
      assertThat(run.leaks()).isEmpty();
    }
  }

  @Test
  void aKilledRankIsReplacedInTheNextGeneration() {
    Invocation run = host("--ranks 2 --restart --fault 0:@reducing=kill");
    assertThat(run.status()).as(run.out()).isZero();
    assertThat(run.json().get("restarts").getAsInt()).isEqualTo(1);
  }

  @Test
  void theBenchmarkReportsEachFigure() {
    Invocation bench =
        muster(
            "bench --json --backend host --ranks 2 --mode processes --bytes 4K --resident 16M"
                .split(" ", -1));
    assertThat(bench.status()).as(bench.out()).isZero();
    assertThat(bench.column("results", "name"))
        .containsExactly(
            "firstBringUp",
            "bringUp",
            "close",
            "deviceMemory",
            "allReduce",
            "allReduceForeign",
            "deathNoticed");
    assertThat(bench.column("results", "unit"))
        .containsExactly("ms", "ms", "ms", "MiB", "us", "us", "ms");
    assertThat(bench.column("results", "ranks")).containsOnly("2");
  }

  private static RealRunner runner(int ranks, OptionFlags settings) {
    JobSpec job =
        new JobSpec(
            BackendKind.HOST, Mode.PROCESSES, 1, ranks, List.of(), settings, 1024, Map.of());
    return new RealRunner(false, JobScript.PLAIN.inRealProcesses(job), Trial::toString, run -> run);
  }

  private static Invocation host(String flags) {
    return muster(("run --json --backend host --mode processes " + flags).split(" ", -1));
  }

  private static Run run(String faults) {
    Run run = THREE.run(Trial.of(0, Fault.parseAll(faults)));
    assertThat(run.breaches()).as("%s", run).isEmpty();
    return run;
  }
}
