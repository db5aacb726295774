package dev.muster.conformance.protocol;

import static dev.muster.Result.INVALID_USAGE;
import static dev.muster.Result.REMOTE_ERROR;
import static dev.muster.Result.TIMEOUT;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.SECOND;
import static dev.muster.conformance.protocol.Checks.later;
import static dev.muster.conformance.protocol.Checks.refused;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.muster.Options;
import dev.muster.core.context.ControlBlock;
import dev.muster.core.context.FailureState;
import dev.muster.core.context.Identity;
import dev.muster.core.context.JoinContext;
import dev.muster.core.control.Activity;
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
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** One rank's waits, its failure and its control block, with no control loop to help. */
class ControlWaitsTest {
  private static final int SIZE = 2;

  enum Way {
    UNTIL,
    FOR_CHANGE,
    FOR_GUARDED,
    LOOK
  }

  private final SimulatedJob job = new SimulatedJob("no-gpu", 0);
  private final Owner owner = new Owner();
  private Platform platform;
  private FailureState failure;
  private Waits waits;
  private ControlBlock block;

  /** That of rank 0, with a time-out of a second. */
  static JoinContext contextOf(Platform platform) {
    Options options = OPTIONS.timeout(Duration.ofSeconds(1));
    return JoinContext.of(
        platform, Settings.read(platform, options, true), Identity.ofJob(options), 0, SIZE);
  }

  private void run(ThrowingCallable test) {
    Alone.run(
        job,
        given -> {
          platform = given;
          JoinContext context = contextOf(platform);
          failure = context.failure();
          long address = Segments.mapPrivate(platform, ControlBlock.bytes(SIZE), owner);
          block = new ControlBlock(platform, address, SIZE).create();
          waits = new Waits(context, new Activity(context));
          waits.alarmAt(block.alarm(0));
          assertThatCode(test).doesNotThrowAnyException();
          owner.unwind();
        });
  }

  /** Waits for rank 1's arrival to be noted. */
  private void await(Way way) {
    IntSupplier awaited = () -> platform.words().load(block.arrivals(1)) == 0 ? 1 : Activity.NOBODY;
    while (awaited.getAsInt() != Activity.NOBODY) {
      switch (way) {
        case UNTIL -> waits.until(awaited, 0, () -> {});
        case FOR_CHANGE -> waits.forChange(block.arrivals(1), 0, 1);
        case FOR_GUARDED -> waits.forGuarded(awaited);
        case LOOK -> {
          Interrupts.sleep(platform.tasks(), MILLI);
          waits.look(1);
        }
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void aWaitEndsSoonAfterWhatItAwaits(Way way) {
    run(
        () -> {
          later(
              platform,
              300 * MILLI,
              () -> failure.guard().change(() -> platform.words().store(block.arrivals(1), 7)));
          await(way);
          assertThat(job.simulation.nanoTime()).isBetween(300 * MILLI, 330 * MILLI);
        });
  }

  @ParameterizedTest
  @EnumSource
  void aFailureEndsEveryWait(Way way) {
    run(
        () -> {
          later(platform, 300 * MILLI, () -> failure.fail(Failures.death(1, "testing")));
          refused(REMOTE_ERROR, () -> await(way), "rank 1 died");
          assertThat(job.simulation.nanoTime()).isLessThan(400 * MILLI);
        });
  }

  @ParameterizedTest
  @EnumSource
  void soDoesAnInterruptWhichStaysSet(Way way) {
    run(
        () -> {
          Thread.currentThread().interrupt();
          refused(INVALID_USAGE, () -> await(way), "the rank was interrupted");
          assertThat(Thread.interrupted()).isTrue();
        });
  }

  @ParameterizedTest
  @EnumSource
  void aRankWhoseControlTaskHasNoTurnNamesItselfSoonAfterTheTimeOut(Way way) {
    run(
        () -> {
          refused(TIMEOUT, () -> await(way), "rank 0 has stopped answering (waited 1 s)");
          assertThat(job.simulation.nanoTime()).isBetween(2500 * MILLI, 2700 * MILLI);
        });
  }

  /** A server that saw one without the other would wire a job that some ranks have not come to. */
  @Test
  void aJobIsNotCancelledBeforeItHasFailed() {
    run(
        () -> {
          Tasks.Task[] canceller = new Tasks.Task[1];
          failure
              .guard()
              .change(
                  () -> {
                    canceller[0] = later(platform, 0, () -> failure.cancel("aborted"));
                    Interrupts.sleep(platform.tasks(), MILLI);
                    assertThat(failure.isCancelled()).isEqualTo(failure.hasFailed()).isFalse();
                  });
          assertThat(canceller[0].join(SECOND)).isTrue();
          assertThat(failure.isCancelled()).isTrue();
        });
  }

  @Test
  void aListenerHearsOfTheFirstFailureOnlyAndAtOnceIfItIsLateUnlessItsOwnerHasGone() {
    AtomicInteger heard = new AtomicInteger();
    run(
        () -> {
          Owner gone = new Owner();
          failure.onFailure(heard::incrementAndGet, gone);
          gone.unwind();
          failure.onFailure(heard::incrementAndGet, owner);
          failure.fail(Failures.death(1, "testing"));
          assertThat(heard).hasValue(1);
          failure.cancel("aborted");
          assertThat(heard).hasValue(1);
          failure.onFailure(heard::incrementAndGet, owner);
          assertThat(heard).hasValue(2);
        });
  }

  @Test
  void noTwoWordsOfTheControlBlockAreOne() {
    int size = 9;
    ControlBlock layout = new ControlBlock(null, 0, size);
    List<Long> words = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      words.addAll(List.of(layout.alarm(rank), layout.collectives(rank), layout.arrivals(rank)));
      for (int offset = 0; offset < 64; offset += Long.BYTES) {
        words.add(layout.launches(rank) + offset);
      }
      for (int offset = 0; offset <= StepList.DOORBELLS + size * Long.BYTES; offset += Long.BYTES) {
        words.add(layout.kernel(rank) + offset);
      }
      for (int peer = 0; peer < size; peer++) {
        words.addAll(List.of(layout.transfers(rank, peer), layout.transfers(rank, peer) + 8));
      }
    }
    assertThat(words).doesNotHaveDuplicates().allMatch(word -> word > 0 && word < layout.bytes());
  }

  @Test
  void aRankIsAttachedUntilItLetsGo() {
    run(
        () -> {
          assertThat(block.isAttached(1)).isFalse();
          Owner attached = new Owner();
          block.attach(1, waits, attached);
          assertThat(block.isAttached(1)).isTrue();
          attached.unwind();
          assertThat(block.isAttached(1)).isFalse();
        });
  }
}
