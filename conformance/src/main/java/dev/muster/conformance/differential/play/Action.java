package dev.muster.conformance.differential.play;

/**
 * A few platform calls.
 *
 * @param weight how often it is drawn, against the others of its theme
 */
record Action(String name, int weight, Body body) {
  /** Makes the calls. One that fails ends the move, and its error ends the answer. */
  interface Body {
    void play(Hand hand) throws InterruptedException;
  }
}
