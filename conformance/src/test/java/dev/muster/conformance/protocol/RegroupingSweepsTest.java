package dev.muster.conformance.protocol;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.WindowOptions;
import dev.muster.core.support.Failures;
import dev.muster.grid.Extents;
import dev.muster.grid.Grid;
import dev.muster.grid.Halo;
import dev.muster.harness.Breach;
import dev.muster.harness.Layout;
import dev.muster.harness.Rank;
import dev.muster.harness.RankCode;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.jobs.RegroupJob;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.harness.sweep.Sweep;
import dev.muster.sim.machine.Machine;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Sweeps of split, shrink and the exchange of faces. They are thin unless {@code -Dstride=1} is
 * given.
 */
class RegroupingSweepsTest {
  private static final int STRIDE = Integer.getInteger("stride", 251);
  private static final RankCode SPLIT = RegroupJob.SPLIT.code(64);
  private static final Duration PATIENCE = Duration.ofSeconds(1);

  @ParameterizedTest
  @CsvSource({"3, 1, false", "4, 2, true"})
  void split(int ranks, int hosts, boolean onCpus) {
    requireClean(Sweep.of(scenario(SPLIT, ranks, hosts, onCpus)));
  }

  @ParameterizedTest
  @CsvSource({"3, 1, false", "4, 2, true"})
  void shrink(int ranks, int hosts, boolean onCpus) {
    requireClean(
        Sweep.of(scenario(RegroupingSweepsTest::outliveRankZero, ranks, hosts, onCpus))
            .always(List.of(Fault.parse("0:@working=kill")))
            // A shrink waits out its patience for a rank whose join failed.
            .ignoring(Breach.Kind.SLOW_NOTICE));
  }

  @ParameterizedTest
  @CsvSource({"2, 1, false", "2, 2, false", "4, 2, true"})
  void exchange(int ranks, int hosts, boolean onCpus) {
    requireClean(Sweep.of(scenario(RegroupingSweepsTest::exchangeFaces, ranks, hosts, onCpus)));
  }

  @Test
  void aRankThatWaitsInItsPartIsNotBlamedForTheOneItWaitsFor() {
    List<Run> failed = failures(scenario(SPLIT, 3, 1, false), 2, "close", "delay:8s");
    assertThat(failed).isNotEmpty().allSatisfy(run -> assertThatRun(run).blamed(2));
  }

  @Test
  void aHostThatIsCutOffAsItClosesIsNamedByTheRankThatStillWaitsForIt() {
    Scenario scenario = scenario(RegroupingSweepsTest::exchangeFaces, 4, 2, true);
    assertThat(failures(scenario, 1, "close", "partition")).isNotEmpty();
  }

  @ParameterizedTest(name = "the others close after {0} s")
  @ValueSource(ints = {0, 6})
  void aRankThatIsStuckInItsLastSendIsNamedAndNotOneThatIsDone(int work) {
    Scenario scenario = scenario(rank -> exchangeFaces(rank, Duration.ofSeconds(work)), 4, 2, true);
    Run run = scenario.run(atLast(scenario, 3, "ibv_post_send", "delay:8s"));
    assertThatRun(run).keptEveryPromise().blamed(3);
  }

  @Test
  void aConnectionThatBreaksCountsThoughThePeerHasClosedIfItsDataIsStillAwaited() {
    Scenario scenario = scenario(RegroupingSweepsTest::exchangeFaces, 4, 2, true);
    Run run = scenario.replay("--seed 0 --fault 2:ibv_poll_cq:42=EIO");
    assertThatRun(run).keptEveryPromise().failedWith(Result.SYSTEM_ERROR, 2);
  }

  @Test
  void aRankTooDelayedToHearTheNewsIsStillTheOneToBlame() {
    Scenario scenario =
        scenario(RegroupingSweepsTest::exchangeFaces, 2, 2, false)
            .environment("NCCL_NET", "Socket");
    assertThat(failures(scenario, 0, "sendmsg", "delay:8s"))
        .isNotEmpty()
        .allSatisfy(run -> assertThatRun(run).blamed(0));
  }

  /** Unlike {@link RegroupJob#SHRINK}, this ends as the shrink does, so that is what is judged. */
  static void outliveRankZero(Rank rank) {
    try (Communicator comm = rank.join()) {
      assertThatThrownBy(
              () -> {
                comm.barrier();
                rank.point("working");
                comm.barrier();
              })
          .isInstanceOf(MusterException.class);
      Communicator smaller = comm.shrink(PATIENCE);
      // After any other ending the old numbers are unknown, so nobody could be blamed.
      if (smaller.size() == comm.size() - 1
          && comm.failure().orElseThrow().culprit().orElse(-1) == 0) {
        reduceAndClose(smaller, IntStream.range(1, rank.count()).boxed().toList());
      } else {
        smaller.close();
      }
    }
  }

  static void exchangeFaces(Rank rank) throws InterruptedException {
    exchangeFaces(rank, Duration.ZERO);
  }

  private static void exchangeFaces(Rank rank, Duration work) throws InterruptedException {
    try (Communicator world = rank.join();
        Grid grid = Grid.of(world, rank.platform(), Extents.of(rank.count()));
        Halo halo = GridTest.halo(grid, WindowOptions.defaults())) {
      GridTest.exchange(grid, halo, 2);
      if (work.isPositive()) {
        rank.sleep(work);
      }
    }
  }

  static Scenario scenario(RankCode code, int ranks, int hosts, boolean onCpus) {
    Scenario scenario =
        Scenario.of(code)
            .machine(Machine.preset("dgx-a100").withHosts(hosts))
            .layout(Layout.processes(ranks).onHosts(hosts))
            .options(Options.defaults().bufferSize(1 << 16));
    return onCpus ? scenario.cpuRanks() : scenario;
  }

  /** The harness knows ranks by their first numbers, so a part's culprit is given that. */
  private static void reduceAndClose(Communicator part, List<Integer> oldRanks) {
    try (part;
        Buffer buffer = part.allocate(64)) {
      StandardJob.allReduce(part, buffer, 0);
    } catch (MusterException e) {
      throw new MusterException(Failures.among(oldRanks, e.failure(), e.failure().step()), e);
    }
  }

  private static void requireClean(Sweep sweep) {
    assertThat(
            sweep
                .stride(STRIDE)
                .secondFaults(1000 / STRIDE)
                .explore(1000 / STRIDE)
                .run()
                .requireClean()
                .runs())
        .isGreaterThan(10);
  }

  /** The runs that fail, of those with a fault at each pass of a point. All keep every promise. */
  private static List<Run> failures(Scenario scenario, int rank, String point, String effect) {
    List<Run> runs =
        IntStream.rangeClosed(1, passes(scenario, rank, point))
            .mapToObj(nth -> scenario.run(trial(rank, point, nth, effect)))
            .toList();
    runs.forEach(run -> assertThatRun(run).keptEveryPromise());
    return runs.stream().filter(run -> !run.succeeded()).toList();
  }

  private static Trial atLast(Scenario scenario, int rank, String point, String effect) {
    return trial(rank, point, passes(scenario, rank, point), effect);
  }

  private static Trial trial(int rank, String point, int nth, String effect) {
    return new Trial(
        0, Fault.parseAll(rank + ":" + point + ":" + nth + "=" + effect), Detail.LEDGER);
  }

  private static int passes(Scenario scenario, int rank, String point) {
    return (int)
        scenario.run(new Trial(0, List.of(), Detail.CALLS)).traceEvents().stream()
            .filter(call -> call.rank() == rank && call.point().equals(point))
            .count();
  }
}
