package dev.muster.conformance.differential.play;

import dev.muster.platform.CudaError;
import dev.muster.platform.NativeError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** What a move works with: its process's platform and holdings, dice, and the answer so far. */
final class MoveEnvironment {
  /** Ends a move that has nothing to work on, or whose outcome would be undefined. */
  static final class Pass extends RuntimeException {
    private static final long serialVersionUID = 1;

    Pass() {
      super(null, null, false, false);
    }
  }

  final int process;
  final Platform platform;
  final Holdings held;
  final Fixtures fixtures;
  final Mailbox mailbox;

  // Its algorithm is specified, so a recording means the same on every JDK.
  private final Random dice;
  private final List<String> answer = new ArrayList<>();

  MoveEnvironment(Turn move, Holdings held, Fixtures fixtures, Mailbox mailbox) {
    this.process = move.process();
    this.platform = fixtures.platform;
    this.held = held;
    this.fixtures = fixtures;
    this.mailbox = mailbox;
    this.dice = new Random(move.salt());
  }

  int below(int bound) {
    return dice.nextInt(bound);
  }

  boolean oneIn(int times) {
    return below(times) == 0;
  }

  int oneOf(int... choices) {
    return choices[below(choices.length)];
  }

  <T> T pick(List<T> choices) {
    passIf(choices.isEmpty());
    return choices.get(below(choices.size()));
  }

  /** One of the things that pass a test, after making one if there is none. */
  <T> Optional<T> pickOrMake(List<T> things, Predicate<T> test, Consumer<MoveEnvironment> maker) {
    if (things.stream().noneMatch(test)) {
      attempt(() -> maker.accept(this));
    }
    List<T> choices = things.stream().filter(test).toList();
    return choices.isEmpty() ? Optional.empty() : Optional.of(pick(choices));
  }

  /**
   * Releases a thing, and forgets it. A failed context reports its error, but may release it too.
   */
  <T> void release(List<T> things, T thing, Runnable call) {
    try {
      call.run();
      things.remove(thing);
    } catch (PlatformException e) {
      if (e.is(CudaError.ASSERT)) {
        things.remove(thing);
      }
      throw e;
    }
  }

  void passIf(boolean condition) {
    if (condition) {
      throw new Pass();
    }
  }

  /** Adds to the answer. Addresses, handles and times differ from run to run, and never go in. */
  void say(Object seen) {
    answer.add(String.valueOf(seen));
  }

  /** Makes a call whose failure goes into the answer and does not end the move. */
  boolean attempt(Runnable call) {
    try {
      call.run();
      return true;
    } catch (PlatformException e) {
      sayError(e);
      return false;
    }
  }

  void sayError(PlatformException e) {
    say(NativeError.of(e.source(), e.code()).map(Object::toString).orElse("error" + e.code()));
  }

  String answer() {
    return answer.isEmpty() ? MoveRunner.OK : String.join(" ", answer);
  }
}
