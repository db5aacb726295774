package dev.muster.harness;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Communicator;
import dev.muster.LocalRanks;
import dev.muster.MusterException;
import dev.muster.PendingJoin;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.process.ProcessReport;
import dev.muster.harness.sweep.Sweep;
import dev.muster.harness.sweep.SweepReport;
import dev.muster.platform.Resource;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** What the code under test forgets is laid at its own door. */
class LeaksTest {
  private static Run alone(RankCode code) {
    return Scenario.of(code).ranks(1).run();
  }

  private static List<String> headlines(Run run) {
    return run.breaches().stream().map(b -> b.toString().lines().findFirst().orElse("")).toList();
  }

  private static PendingJoin startJoin(Rank rank) {
    return rank.backend().startJoin(rank.id(), rank.index(), rank.count(), rank.options());
  }

  private static void forgetToClose(Rank rank) {
    var _ = rank.join();
  }

  @Test
  void aCommunicatorLeftOpenIsALeakWithTheStackOfItsJoin() {
    Run run = Scenario.of(LeaksTest::forgetToClose).layout(Layout.threads(2)).run();

    assertThat(headlines(run))
        .containsExactlyInAnyOrder(
            "leak: a communicator from join of rank 0 was never closed",
            "leak: a communicator from join of rank 1 was never closed");
    assertThat(run.breaches().getFirst().detail().lines().skip(1).findFirst().orElseThrow())
        .contains("LeaksTest.forgetToClose");
    assertThatThrownBy(() -> assertThatRun(run).holdsNothing())
        .hasMessageContaining("never closed");
    ProcessReport report = run.processes().getFirst();
    assertThat(ProcessReport.fromJson(report.toJson()).unclosed()).isEqualTo(report.unclosed());
  }

  @Test
  void aSweepFindsTheCloseThatAnErrorSkips() {
    RankCode careless =
        rank -> {
          Communicator comm = rank.join();
          var _ = comm.allocate(64);
          comm.barrier();
          comm.close();
        };
    assertThatRun(alone(careless)).keptEveryPromise().holdsNothing();

    SweepReport report =
        Sweep.of(Scenario.of(careless).ranks(1))
            .kinds(Set.of(FaultKind.ERROR))
            .stopAtFirstFailure()
            .run();

    assertThat(headlines(report.findings().getFirst().run()))
        .containsExactly("leak: a communicator from join of rank 0 was never closed");
  }

  @Test
  void aSplitLeftOpenIsALeak() {
    Run run =
        alone(
            rank -> {
              try (Communicator comm = rank.join()) {
                comm.split(0, 0).close();
                var _ = comm.split(0, 0);
              }
            });

    assertThat(headlines(run))
        .containsExactly("leak: a communicator from split of rank 0 was never closed");
  }

  @Test
  void aShrunkenCommunicatorLeftOpenIsALeakButAKilledRanksIsNot() {
    RankCode code =
        rank -> {
          try (Communicator comm = rank.join()) {
            try {
              comm.barrier();
              rank.point("working");
              comm.barrier();
            } catch (MusterException _) {
              var _ = comm.shrink(Duration.ofSeconds(1));
            }
          }
        };

    assertThat(headlines(Scenario.of(code).ranks(3).run("2:@working=kill")))
        .containsExactly(
            "leak: a communicator from shrink of rank 0 was never closed",
            "leak: a communicator from shrink of rank 1 was never closed");
  }

  @Test
  void aPendingJoinMustBeCancelledOrItsCommunicatorClosed() {
    assertThat(headlines(alone(LeaksTest::startJoin)))
        .containsExactly("leak: a pending join from startJoin of rank 0 was never closed");
    assertThat(headlines(alone(rank -> startJoin(rank).await())))
        .containsExactly("leak: a communicator from startJoin of rank 0 was never closed");
    assertThat(headlines(alone(rank -> startJoin(rank).await().close()))).isEmpty();
    assertThat(headlines(alone(rank -> startJoin(rank).close()))).isEmpty();
  }

  @Test
  void localRanksMayBeClosedTogetherOrOneByOne() {
    assertThat(headlines(alone(rank -> initAll(rank).communicators().getFirst().close())))
        .containsExactly("leak: a communicator from initAll of rank 0 was never closed");
    assertThat(headlines(alone(rank -> initAll(rank).close()))).isEmpty();
    Run each =
        alone(
            rank ->
                initAll(rank)
                    .each(
                        comm -> {
                          comm.close();
                          return 0;
                        }));
    assertThat(headlines(each)).isEmpty();
  }

  private static LocalRanks initAll(Rank rank) {
    return rank.backend().initAll(2, rank.options());
  }

  @Test
  void closingTheBackendClosesItsCommunicators() {
    Run run =
        alone(
            rank -> {
              forgetToClose(rank);
              rank.backend().close();
            });

    assertThatRun(run).keptEveryPromise().succeeded().holdsNothing();
  }

  private static void retain(Rank rank) {
    var _ = rank.platform().driver().retainPrimaryContext(0);
  }

  @Test
  void aLeakedReferenceToAContextIsShownWithItsOwnStackAndNotMusters() {
    Run run =
        alone(
            rank -> {
              try (Communicator _ = rank.join()) {
                retain(rank);
              }
            });

    assertThat(run.leaks()).map(LedgerEntry::resource).containsExactly(Resource.CONTEXT);
    assertThat(run.leaks().getFirst().stack().getFirst()).contains("LeaksTest.retain");
  }
}
