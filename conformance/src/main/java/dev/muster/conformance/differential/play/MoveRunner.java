package dev.muster.conformance.differential.play;

import dev.muster.platform.PlatformException;

/** Plays one process's moves of one sequence, all on one thread. */
public final class MoveRunner {
  /** The answer of a move that succeeded and saw nothing worth telling. */
  public static final String OK = "ok";

  /** The answer of a move whose process had ended, or ended during it. */
  public static final String DEAD = "dead";

  /** What ends the answer of a move that left its call unmade. */
  private static final String PASSED = "-";

  private final Holdings held = new Holdings();
  private final Fixtures fixtures;

  /** A runner that holds nothing but its process's fixtures. */
  public MoveRunner(Fixtures fixtures) {
    this.fixtures = fixtures;
  }

  /** Plays a move, and tells in one line what it saw. */
  public String play(Turn move, Mailbox mailbox) throws InterruptedException {
    MoveEnvironment env = new MoveEnvironment(move, held, fixtures, mailbox);
    try {
      Theme.action(move.action()).body().play(env);
    } catch (PlatformException e) {
      env.sayError(e);
    } catch (MoveEnvironment.Pass _) {
      env.say(PASSED);
    } catch (RuntimeException e) {
      env.say(e.getClass().getSimpleName());
    }
    return env.answer();
  }
}
