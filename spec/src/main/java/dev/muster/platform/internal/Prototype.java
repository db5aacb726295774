package dev.muster.platform.internal;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a native function is called. The text is read at first use, so a large table costs a process
 * nothing for the functions that it never calls.
 *
 * <p>The text is the C parameter list, such as {@code out char *name[size], int size, CUdevice
 * device}. A pointer that the function follows is marked {@code in}, {@code out} or {@code inout}.
 * It points to one element, unless brackets follow its name: they hold the parameter that counts
 * the elements, nothing for a C string, or {@code ?} where the length depends on the content or on
 * another argument. An unmarked pointer is only an address or a handle.
 */
public final class Prototype {
  /** What a function does with a parameter. */
  public enum Direction {
    /** It uses the value. */
    VALUE,
    /** It reads what the parameter points to. */
    IN,
    /** It writes there. */
    OUT,
    /** It does both. */
    INOUT
  }

  /**
   * One parameter.
   *
   * @param type its C type, such as {@code const char *}
   * @param length what its brackets hold, or {@code 1}
   */
  public record Parameter(Direction direction, String type, String name, String length) {}

  private final String function;
  private final String versions;
  private final String text;
  private @Nullable List<Parameter> parameters;

  /**
   * A prototype.
   *
   * @param versions the suffixes under which the function has these parameters, best first and with
   *     commas between them. An empty suffix is the plain name
   */
  public Prototype(String function, String versions, String text) {
    this.function = function;
    this.versions = versions;
    this.text = text;
  }

  /** The exported names that will do, best first. */
  public List<String> exports() {
    List<String> exports = new ArrayList<>();
    for (String suffix : versions.split(",", -1)) {
      exports.add(function.concat(suffix));
    }
    return exports;
  }

  /** The parameters, in order. */
  public List<Parameter> parameters() {
    // Threads that race make equal, immutable lists.
    List<Parameter> known = parameters;
    if (known == null) {
      List<Parameter> read = new ArrayList<>();
      for (String parameter : text.isEmpty() ? new String[0] : text.split(",", -1)) {
        read.add(parse(parameter.strip()));
      }
      known = List.copyOf(read);
      parameters = known;
    }
    return known;
  }

  private static Parameter parse(String text) {
    int firstSpace = text.indexOf(' ');
    Direction direction =
        switch (text.substring(0, firstSpace)) {
          case "in" -> Direction.IN;
          case "out" -> Direction.OUT;
          case "inout" -> Direction.INOUT;
          default -> Direction.VALUE;
        };
    int bracket = text.indexOf('[');
    int name = Math.max(text.lastIndexOf(' '), text.lastIndexOf('*')) + 1;
    return new Parameter(
        direction,
        text.substring(direction == Direction.VALUE ? 0 : firstSpace, name).strip(),
        text.substring(name, bracket < 0 ? text.length() : bracket),
        bracket < 0 ? "1" : text.substring(bracket + 1, text.length() - 1));
  }
}
