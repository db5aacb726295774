package dev.muster.cuda.launch;

import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A process's environment, in which an empty value counts as none. */
public record Environment(Map<String, String> values) {
  /** The first of these that is set. */
  Optional<String> text(String... names) {
    return firstSet(names).map(name -> values.getOrDefault(name, "").strip());
  }

  /** The first of these that is set, as a number. */
  Optional<Integer> number(String... names) {
    return firstSet(names).map(this::parse);
  }

  boolean has(String name) {
    return !values.getOrDefault(name, "").isBlank();
  }

  private Optional<String> firstSet(String... names) {
    return Stream.of(names).filter(this::has).findFirst();
  }

  private int parse(String name) {
    String text = text(name).orElseThrow();
    if (!text.matches("-?\\d{1,9}")) {
      throw LaunchErrors.invalid(name + " is '" + text + "'", "Set it to a whole number.");
    }
    return Integer.parseInt(text);
  }
}
