package dev.muster.cli.console;

import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** The kinds of fault and of breach, as flags name them. */
public final class Kinds {
  private Kinds() {}

  /**
   * The choices that have these names.
   *
   * @throws WrongCall if a name is none of theirs
   */
  public static <T extends Enum<T>> List<T> named(List<String> names, Collection<T> choices) {
    return names.stream().map(name -> named(name, choices)).toList();
  }

  /** A name in lower case, with hyphens. */
  public static String spelt(String name) {
    return name.strip().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  private static <T extends Enum<T>> T named(String name, Collection<T> choices) {
    for (T choice : choices) {
      if (spelt(choice.name()).equals(spelt(name))) {
        return choice;
      }
    }
    String known =
        choices.stream().map(choice -> spelt(choice.name())).collect(Collectors.joining(", "));
    throw new WrongCall("'" + name + "' is no such kind here. Choose from " + known + ".");
  }
}
