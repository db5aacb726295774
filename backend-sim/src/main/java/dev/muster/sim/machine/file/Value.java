package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.NumberList;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A value in a machine file. Reading it as what it is not gives an error with its place. */
record Value(Source source, int line, String path, Value.Content content) {
  private static final Pattern SIZE =
      Pattern.compile(
          "([0-9]{1,19}(?:\\.[0-9]{1,9})?) ?(?:([KMGT])I?)?B?", Pattern.CASE_INSENSITIVE);

  sealed interface Content {}

  /** A string, a number or a truth value, as written: the key decides which it must be. */
  record Scalar(String text) implements Content {}

  record Items(List<Value> items) implements Content {}

  record Members(Map<String, Value> members) implements Content {}

  MachineFileException error(String problem) {
    return source.error(line, (path.isEmpty() ? "" : path + ": ") + problem);
  }

  /** Runs a step of building the machine, and blames this value if the model refuses it. */
  <T> T blamed(Supplier<T> step) {
    try {
      return step.get();
    } catch (MachineFileException placed) {
      throw placed;
    } catch (IllegalArgumentException e) {
      throw error(e.getMessage() + ".");
    }
  }

  boolean isScalar() {
    return content instanceof Scalar;
  }

  boolean isList() {
    return content instanceof Items;
  }

  String text() {
    if (content instanceof Scalar(String text)) {
      return text;
    }
    throw error("a single value belongs here, not a list or an object.");
  }

  List<Value> items() {
    if (content instanceof Items(List<Value> items)) {
      return items;
    }
    throw error("a list belongs here, in [ and ].");
  }

  List<String> texts() {
    return items().stream().map(Value::text).toList();
  }

  Map<String, Value> members() {
    if (content instanceof Members(Map<String, Value> members)) {
      return members;
    }
    throw error("an object belongs here, in { and }.");
  }

  Optional<Value> get(String key) {
    return Optional.ofNullable(members().get(key));
  }

  Value require(String key) {
    return get(key).orElseThrow(() -> error("\"" + key + "\" is missing. Add it."));
  }

  /** Refuses any other key, so that a misspelt one is not silently ignored. */
  Value only(List<String> keys) {
    members()
        .forEach(
            (key, value) -> {
              if (!keys.contains(key)) {
                throw value.error("this key is unknown. " + Spelling.advice(key, keys));
              }
            });
    return this;
  }

  int integer() {
    if (!text().matches("-?[0-9]{1,10}(\\.0+)?")
        || Math.abs(Double.parseDouble(text())) > Integer.MAX_VALUE) {
      throw error(Source.quote(text()) + " is not a whole number that fits. Write one like 8.");
    }
    return (int) Double.parseDouble(text());
  }

  double decimal() {
    if (!text().matches("[0-9]{1,9}(\\.[0-9]{1,20})?([eE][-+]?[0-9]{1,2})?")) {
      throw error(Source.quote(text()) + " is not a number. Write one like 24.5, with no unit.");
    }
    return Double.parseDouble(text());
  }

  boolean truth() {
    if (!text().equals("true") && !text().equals("false")) {
      throw error(Source.quote(text()) + " is not true or false.");
    }
    return text().equals("true");
  }

  long size() {
    if (text().equals("unlimited")) {
      return Limits.UNLIMITED;
    }
    Matcher size = SIZE.matcher(text());
    MachineFileException wrong =
        error(Source.quote(text()) + " is not a size. Write it as 4096, \"64M\" or \"80G\".");
    if (!size.matches()) {
      throw wrong;
    }
    int power =
        size.group(2) == null ? 0 : "KMGT".indexOf(size.group(2).toUpperCase(Locale.ROOT)) + 1;
    try {
      return new BigDecimal(size.group(1))
          .multiply(BigDecimal.valueOf(1L << (10 * power)))
          .longValueExact();
    } catch (ArithmeticException e) {
      throw wrong;
    }
  }

  UUID uuid() {
    String text = text().replaceFirst("^(GPU|MIG)-", "");
    if (!text.matches("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}")) {
      throw error(
          Source.quote(text()) + " is not a UUID like 8f6c1a52-0b7e-4d39-a1c4-52e07b9d3f60.");
    }
    return UUID.fromString(text);
  }

  /** A version such as {@code 12.4}, as its major and minor parts. */
  List<Integer> version() {
    if (!text().matches("[0-9]{1,2}(\\.[0-9]{1,2})?")) {
      throw error(Source.quote(text()) + " is not a version like \"12.4\".");
    }
    return Arrays.stream((text() + ".0").split("\\.")).limit(2).map(Integer::valueOf).toList();
  }

  /** Numbers, as a list or as text like {@code 0-3,8}. */
  List<Integer> numbers() {
    return isList()
        ? items().stream().map(Value::integer).toList()
        : blamed(() -> NumberList.parse(text()));
  }

  <E extends Enum<E>> E word(Class<E> type) {
    List<String> words = Arrays.stream(type.getEnumConstants()).map(Spelling::of).toList();
    int place = words.indexOf(text().toLowerCase(Locale.ROOT).replace('_', '-'));
    if (place < 0) {
      throw error(Source.quote(text()) + " is unknown. " + Spelling.advice(text(), words));
    }
    return type.getEnumConstants()[place];
  }
}
