package dev.muster.conformance.protocol;

import static dev.muster.Result.RANK_MISMATCH;
import static dev.muster.Result.REMOTE_ERROR;
import static dev.muster.Result.TIMEOUT;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.SECOND;
import static dev.muster.conformance.protocol.Checks.later;
import static dev.muster.conformance.protocol.Checks.refused;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.muster.Failure;
import dev.muster.core.control.Board;
import dev.muster.core.control.Exchange;
import dev.muster.core.control.Job;
import dev.muster.core.control.Members;
import dev.muster.core.control.Message;
import dev.muster.core.control.Poller;
import dev.muster.core.control.RollCall;
import dev.muster.core.control.Waits;
import dev.muster.core.memory.Segments;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.platform.Platform;
import dev.muster.platform.StepList;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What one rank's waits, and its record of the job, tell a roll call. */
class ControlWaitsTest {
  private static final int SIZE = 2;

  private final SimulatedJob simulated = new SimulatedJob("no-gpu", 0);
  private final Owner owner = new Owner();
  private Platform platform;
  private Job job;
  private Waits waits;
  private Board board;

  private void run(ThrowingCallable test) {
    Alone.run(
        simulated,
        given -> {
          platform = given;
          job =
              new Job(
                  platform,
                  Settings.read(platform, OPTIONS.timeout(Duration.ofSeconds(1)), true),
                  Members.all(0, SIZE));
          waits = new Waits(job, job.after(Duration.ZERO));
          waits.joined();
          board =
              new Board(platform, Segments.mapPrivate(platform, Board.bytes(SIZE), owner), SIZE)
                  .create();
          job.post(board, owner);
          assertThatCode(test).doesNotThrowAnyException();
          owner.unwind();
        });
  }

  /** Waits in one of the ways for rank 1's arrival to be noted. */
  private void await(String way) {
    BooleanSupplier arrived = () -> platform.words().load(board.address() + board.arrivals(1)) != 0;
    switch (way) {
      case "until" -> waits.until(arrived);
      case "forChange" -> assertThat(waits.forChange(board.arrivals(1), 0)).isEqualTo(7);
      case "forGuarded" -> waits.forGuarded(arrived);
      default ->
          waits.inSlices(
              nanos -> {
                platform.tasks().sleep(nanos);
                return arrived.getAsBoolean();
              });
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"until", "forChange", "forGuarded", "inSlices"})
  void aRankSaysThatItIsWaitingOnlyWhileItIs(String way) {
    run(
        () -> {
          later(
              platform,
              300 * MILLI,
              () -> {
                assertThat(job.activity().presence().waiting()).isTrue();
                job.announce(() -> platform.words().store(board.address() + board.arrivals(1), 7));
              });
          await(way);
          assertThat(simulated.simulation.nanoTime()).isBetween(300 * MILLI, 400 * MILLI);
          assertThat(job.activity().presence().waiting()).isFalse();
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"until", "forChange", "forGuarded", "inSlices"})
  void theRollIsCalledAtTheTimeOutByARankThatIsStillWaiting(String way) {
    run(
        () -> {
          job.onTimeOut(
              () -> {
                assertThat(simulated.simulation.nanoTime()).isBetween(SECOND, SECOND + 10 * MILLI);
                assertThat(job.activity().presence().waiting()).isTrue();
                job.fail(RollCall.silent(job, 1));
              });
          refused(TIMEOUT, () -> await(way), "rank 1 has stopped answering (waited 1 s)");
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"until", "forChange", "forGuarded", "inSlices"})
  void aFailureEndsEveryWait(String way) {
    run(
        () -> {
          later(platform, 300 * MILLI, () -> job.fail(Failures.death(1, "testing")));
          refused(REMOTE_ERROR, () -> await(way), "rank 1 died");
          assertThat(simulated.simulation.nanoTime()).isLessThan(400 * MILLI);
        });
  }

  /** A host that saw one without the other would wire a job that some ranks have not come to. */
  @Test
  void aJobIsNotCancelledBeforeItHasFailed() {
    run(
        () -> {
          Tasks.Task[] canceller = new Tasks.Task[1];
          job.announce(
              () -> {
                canceller[0] = Checks.later(platform, 0, () -> job.cancel("aborted"));
                Interrupts.sleep(platform.tasks(), Checks.MILLI);
                assertThat(job.isCancelled()).isEqualTo(job.hasFailed()).isFalse();
              });
          assertThat(canceller[0].join(Checks.SECOND)).isTrue();
          assertThat(job.isCancelled()).isTrue();
        });
  }

  @Test
  void aRankWhoseControlTaskOwesATurnIsStuckAndNotWaiting() {
    run(
        () -> {
          Poller poller = job.openBell(owner);
          job.activity().controlledBy(poller);
          job.activity().nudgeControlTask();
          later(
              platform,
              600 * MILLI,
              () -> {
                assertThat(job.activity().presence().waiting())
                    .as("no turn is owed for a nudge outside a wait")
                    .isTrue();
                job.activity().nudgeControlTask();
                Interrupts.sleep(platform.tasks(), 300 * MILLI);
                job.activity().nudgeControlTask();
                assertThat(job.activity().presence().waiting()).isTrue();
                Interrupts.sleep(platform.tasks(), 300 * MILLI);
                assertThat(job.activity().presence().waiting()).isFalse();
                poller.pause(0);
                assertThat(job.activity().presence().waiting()).isTrue();
              });
          waits.forFailure(Duration.ofSeconds(2));
        });
  }

  @Test
  void theReactionToAFailureRunsForTheFirstOnlyAndAtOnceIfItIsLate() {
    AtomicInteger reactions = new AtomicInteger();
    run(
        () -> {
          job.whenFailed(reactions::incrementAndGet);
          job.fail(Failures.death(1, "testing"));
          assertThat(reactions).hasValue(1);
          job.cancel("aborted");
          assertThat(reactions).hasValue(1);
          job.whenFailed(reactions::incrementAndGet);
          assertThat(reactions).hasValue(2);
        });
  }

  @Test
  void aKernelsMismatchIsFoundByAsking() {
    run(
        () -> {
          platform.words().store(board.address() + board.status(0), StepList.MISMATCH);
          assertThat(job.failure().orElseThrow().code()).isEqualTo(RANK_MISMATCH);
        });
  }

  @Test
  void aFailureAfterTheBoardHasGoneDoesNotTouchIt() {
    run(
        () -> {
          owner.unwind();
          assertThat(job.isWired()).isFalse();
          job.cancel("aborted");
        });
  }

  @Test
  void aHaltReleasesTheRanksSignalsAndTouchesNothingElse() {
    run(
        () -> {
          Set<Long> expected = new HashSet<>(Set.of(board.status(0)));
          for (int phase = 0; phase < Board.PHASES; phase++) {
            for (int from = 0; from < SIZE; from++) {
              expected.add(board.signal(0, phase, from));
              assertThat(board.setter(1, board.signal(1, phase, from))).isEqualTo(from);
            }
          }
          long[] before = words();
          board.halt(0);
          long[] after = words();
          assertThat(
                  IntStream.range(0, after.length)
                      .filter(i -> before[i] != after[i])
                      .mapToObj(i -> 8L * i))
              .containsExactlyInAnyOrderElementsOf(expected);
        });
  }

  @Test
  void noTwoWordsOfTheBoardAreOne() {
    run(
        () -> {
          int size = 9;
          Board layout = new Board(platform, 0, size);
          List<Long> words = new ArrayList<>();
          for (int rank = 0; rank < size; rank++) {
            words.addAll(
                List.of(
                    layout.status(rank),
                    layout.done(rank),
                    layout.meeting(rank),
                    layout.arrivals(rank)));
            for (int peer = 0; peer < size; peer++) {
              words.addAll(
                  List.of(
                      layout.pairMeetings(rank, peer),
                      layout.mailbox(rank, peer),
                      layout.mailbox(rank, peer) + 8));
              for (int phase = 0; phase < Board.PHASES; phase++) {
                words.add(layout.signal(rank, phase, peer));
                assertThat(layout.setter(rank, words.getLast())).isEqualTo(peer);
              }
            }
          }
          assertThat(new HashSet<>(words))
              .hasSameSizeAs(words)
              .allMatch(word -> word > 0 && word < Board.bytes(size));
        });
  }

  @Test
  void aRankHoldsFromAttachingUntilItLetsGo() {
    run(
        () -> {
          assertThat(board.isHolding(1)).isFalse();
          Owner attached = new Owner();
          board.attach(1, waits, attached);
          assertThat(board.isHolding(1)).isTrue();
          attached.unwind();
          assertThat(board.isHolding(1)).isFalse();
        });
  }

  @Test
  void callsAreCountedAndALeaverFailsOnlyThoseThatItDidNotMake() {
    run(
        () -> {
          Exchange exchange = new Exchange(job, waits);
          exchange.noteLeaving(1, new Message.Leaving(3));
          for (int call = 1; call <= 3; call++) {
            exchange.begin("testing");
            long inside = job.activity().presence().progress();
            exchange.end();
            assertThat(job.activity().operations()).isEqualTo(call);
            assertThat(job.activity().presence().progress()).isEqualTo(inside + 1);
          }
          refused(
              REMOTE_ERROR,
              () -> exchange.begin("testing"),
              "rank 1 closed its communicator without making this call");
          refused(REMOTE_ERROR, () -> exchange.begin("testing"));
          assertThat(job.activity().operations()).isEqualTo(4);
        });
  }

  @Test
  void whenAllAreWaitingNoRankIsBlamed() {
    run(
        () -> {
          Failure failure = RollCall.behind(job, new BitSet(), new Message.Present(1, true));
          assertThat(failure.culprit()).isEmpty();
          assertThat(failure.detail()).startsWith("every rank is here, but a GPU has not finished");
        });
  }

  private long[] words() {
    return LongStream.range(0, Board.bytes(SIZE) / 8)
        .map(i -> platform.words().load(board.address() + 8 * i))
        .toArray();
  }
}
