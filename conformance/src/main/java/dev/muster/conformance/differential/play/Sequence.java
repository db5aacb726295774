package dev.muster.conformance.differential.play;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Stream;

/** Moves on one theme, between an opening and an ending that are the theme's own. */
public record Sequence(Theme theme, List<Turn> body) {
  /** Goes up with new actions, which the recordings of earlier editions then do without. */
  public static final int EDITION = 5;

  private static final int FEWEST_MOVES = 6;
  private static final int MOST_MOVES = 24;

  /** One move in this many goes to the other process. */
  private static final int RUN_LENGTH = 4;

  /** Copies the list. */
  public Sequence {
    body = List.copyOf(body);
  }

  /** The sequence with this number. It depends on no platform's answers. */
  public static Sequence generate(List<Theme> themes, long seed, int number) {
    return generate(themes, seed, number, EDITION);
  }

  /** That sequence as an edition made it. */
  public static Sequence generate(List<Theme> themes, long seed, int number, int edition) {
    // Neighbouring seeds of Random start alike, so the number is spread over all bits first.
    Random dice = new Random(new Random(seed).nextLong() ^ ((number * 0x9E3779B97F4A7C15L) >>> 16));
    Theme theme =
        draw(themes.stream().filter(each -> each.since() <= edition).toList(), Theme::weight, dice);
    List<Action> actions =
        theme.actions().stream()
            .filter(action -> action.since() <= edition && edition <= action.until())
            .toList();
    List<Turn> body = new ArrayList<>();
    for (String action : theme.primers()) {
      body.add(new Turn(1, action, dice.nextInt()));
      body.add(new Turn(0, action, dice.nextInt()));
    }
    int length = FEWEST_MOVES + dice.nextInt(MOST_MOVES - FEWEST_MOVES + 1);
    int process = 0;
    for (int i = 0; i < length; i++) {
      if (theme.processes() == 2 && dice.nextInt(RUN_LENGTH) == 0) {
        process = 1 - process;
      }
      body.add(new Turn(process, draw(actions, Action::weight, dice).name(), dice.nextInt()));
    }
    theme.death().ifPresent(death -> addDeath(body, actions, death, dice));
    return new Sequence(theme, body);
  }

  /** Process 1 dies, and process 0 goes on with what it left. */
  private static void addDeath(List<Turn> body, List<Action> actions, String death, Random dice) {
    body.add(new Turn(1, death, 0));
    for (int i = 0; i < MOST_MOVES / 2; i++) {
      body.add(new Turn(0, draw(actions, Action::weight, dice).name(), dice.nextInt()));
    }
  }

  private static <T> T draw(List<T> choices, Function<T, Integer> weight, Random dice) {
    int ticket = dice.nextInt(choices.stream().mapToInt(weight::apply).sum());
    for (T choice : choices) {
      ticket -= weight.apply(choice);
      if (ticket < 0) {
        return choice;
      }
    }
    throw new AssertionError("the weights changed");
  }

  /** All moves, in the order in which they are played. */
  public List<Turn> moves() {
    return Stream.of(theme.opening(), body, theme.ending()).flatMap(List::stream).toList();
  }

  /** A copy without the body's moves in a range. */
  public Sequence without(int from, int to) {
    List<Turn> rest = new ArrayList<>(body);
    rest.subList(from, to).clear();
    return new Sequence(theme, rest);
  }
}
