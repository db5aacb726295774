package dev.muster.conformance.differential.play;

/**
 * A few platform calls.
 *
 * @param weight how often it is drawn, against the others of its theme
 * @param since the first {@link Sequence#EDITION} that draws it
 */
record Action(String name, int weight, int since, Body body) {
  Action(String name, int weight, Body body) {
    this(name, weight, 1, body);
  }

  /** Makes the calls. One that fails ends the move, and its error ends the answer. */
  interface Body {
    void play(Hand hand) throws InterruptedException;
  }
}
