package dev.muster.conformance.differential.play;

import dev.muster.platform.PlatformException;

/** Plays one process's moves of one sequence, all on one thread. */
public final class Player {
  /** The answer of a move that succeeded and saw nothing worth telling. */
  public static final String OK = "ok";

  /** The answer of a move whose process had ended, or ended during it. */
  public static final String DEAD = "dead";

  /** What ends the answer of a move that left its call unmade. */
  private static final String PASSED = "-";

  private final Holdings held = new Holdings();
  private final Fixtures fixtures;

  /** A player that holds nothing but its process's fixtures. */
  public Player(Fixtures fixtures) {
    this.fixtures = fixtures;
  }

  /** Plays a move, and tells in one line what it saw. */
  public String play(Move move, Board board) throws InterruptedException {
    Hand hand = new Hand(move, held, fixtures, board);
    try {
      Theme.action(move.action()).body().play(hand);
    } catch (PlatformException e) {
      hand.sayError(e);
    } catch (Hand.Pass _) {
      hand.say(PASSED);
    } catch (RuntimeException e) {
      hand.say(e.getClass().getSimpleName());
    }
    return hand.answer();
  }
}
