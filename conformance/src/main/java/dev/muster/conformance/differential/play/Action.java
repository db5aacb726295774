package dev.muster.conformance.differential.play;

import java.util.List;
import java.util.stream.Stream;

/**
 * A few platform calls.
 *
 * @param weight how often it is drawn, against the others of its theme
 * @param since the first {@link Sequence#EDITION} that draws it
 * @param until the last one
 */
record Action(String name, int weight, int since, int until, Body body) {
  Action(String name, int weight, int since, Body body) {
    this(name, weight, since, Integer.MAX_VALUE, body);
  }

  Action(String name, int weight, Body body) {
    this(name, weight, 1, body);
  }

  /** Actions that begin with a later edition. */
  static List<Action> since(int edition, Action... actions) {
    return Stream.of(actions)
        .map(each -> new Action(each.name, each.weight, edition, each.body))
        .toList();
  }

  /** Makes the calls. One that fails ends the move, and its error ends the answer. */
  interface Body {
    void play(MoveEnvironment env) throws InterruptedException;
  }
}
