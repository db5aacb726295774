package dev.muster.harness.promises;

import static dev.muster.harness.RunAssert.assertThatRun;
import static dev.muster.harness.promises.FieldConditionsTest.JOB;
import static dev.muster.harness.promises.FieldConditionsTest.job;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.harness.LedgerEntry;
import dev.muster.harness.Outcome;
import dev.muster.harness.Rank;
import dev.muster.harness.RankCode;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.sweep.Sweep;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Resource;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ways in which failures and clean-up have gone wrong for users of other libraries. */
class CleanUpConditionsTest {

  /** The third process stands for a child of rank 1, and gets a copy of its every descriptor. */
  @Test
  void f24_aDeathIsNoticedWhileAChildKeepsTheSocketsOpen() {
    Endpoint child = new Endpoint.Abstract("child");
    RankCode code =
        rank -> {
          Sockets sockets = rank.platform().sockets();
          int socket = sockets.create();
          try {
            if (rank.index() == 2) {
              sockets.bind(socket, child);
              sockets.listen(socket, 1);
              rank.sleep(Duration.ofMinutes(1));
              return;
            }
            try (Communicator comm =
                rank.backend().join(rank.id(), rank.index(), 2, rank.options())) {
              if (rank.index() == 1) {
                sockets.connect(socket, child);
                bequeath(rank, socket);
              }
              rank.point("forked");
              comm.barrier();
            }
          } finally {
            rank.platform().descriptors().close(socket);
          }
        };

    Run run = Scenario.of(code).ranks(3).run("1:@forked=kill");

    assertThatRun(run).keptEveryPromise().failedWith(Result.REMOTE_ERROR, 0).blamed(1);
    assertThat(run.outcome(0).endedNanos() - run.injectedFaults().getFirst().nanos())
        .isLessThan(100_000_000);
  }

  /** A descriptor that has been sent stays open for as long as it waits to be received. */
  private static void bequeath(Rank rank, int socket) {
    List<Integer> descriptors =
        rank.held().stream()
            .filter(held -> held.resource() == Resource.DESCRIPTOR)
            .map(held -> Integer.valueOf(held.handle()))
            .filter(descriptor -> descriptor != socket)
            .toList();
    assertThat(descriptors).isNotEmpty();
    for (int descriptor : descriptors) {
      assertThat(rank.platform().sockets().send(socket, ByteBuffer.allocate(1), descriptor))
          .isOne();
    }
  }

  @Test
  void f26_manyRoundsHoldNoMoreThanTheFirst() {
    RankCode code =
        rank -> {
          Set<List<String>> held = new HashSet<>();
          for (int round = 0; round < 20; round++) {
            JOB.run(rank);
            assertThat(rank.backend().awaitReleased(Duration.ofSeconds(1))).isTrue();
            rank.sleep(Duration.ofMillis(1));
            held.add(rank.held().stream().map(LedgerEntry::toString).toList());
          }
          assertThat(held).hasSize(1);
        };

    for (boolean cuMem : List.of(true, false)) {
      Run run = Scenario.of(code).ranks(3).options(Options.defaults().cuMem(cuMem)).run();
      assertThatRun(run).keptEveryPromise().succeeded().holdsNothing();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "1:@idle=kill", "1:@idle=stall"})
  void f27_closeIsQuickAndRepeatableWhateverThePeerDoes(String fault) {
    RankCode code =
        rank -> {
          Communicator comm = rank.join();
          StandardJob.allReduce(comm, comm.allocate(64), 0);
          rank.sleep(Duration.ofMillis(rank.index() == 1 ? 100 : 500));
          rank.point("idle");
          var start = rank.clock().instant();
          comm.close();
          comm.close();
          assertThat(Duration.between(start, rank.clock().instant()))
              .isLessThan(Duration.ofMillis(100));
        };

    Run run = Scenario.of(code).options(Options.defaults().cuMem(false)).run(fault);

    assertThatRun(run).keptEveryPromise();
    assertThat(run.outcome(0).succeeded()).isTrue();
  }

  @Test
  void f30_everyErrorSaysWhoWhereWhichCallAndWhatToDo() {
    Scenario scenario = job(2).check(run -> run.outcomes().forEach(rank -> explains(run, rank)));

    Sweep.of(scenario)
        .kinds(Set.of(FaultKind.ERROR))
        .secondFaults(0)
        .explore(0)
        .run()
        .requireClean();
  }

  private static void explains(Run run, Outcome outcome) {
    if (outcome.succeeded()) {
      return;
    }
    Fault fault = run.trial().faults().getFirst();
    Failure failure =
        outcome.failure().orElseThrow(() -> new AssertionError("untyped: " + outcome));
    assertThat(List.of(failure.step(), failure.detail(), failure.remedy()))
        .noneMatch(String::isBlank);
    assertThat(failure.culprit().orElse(outcome.rank())).isEqualTo(fault.rank());
    if (outcome.rank() == fault.rank()) {
      assertThat(failure.nativeCall().map(Failure.NativeCall::name)).contains(fault.point());
    }
  }
}
