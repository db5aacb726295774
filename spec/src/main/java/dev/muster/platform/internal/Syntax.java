package dev.muster.platform.internal;

import dev.muster.Options;
import dev.muster.RingOrder;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * How people write one kind of value. Flags, variables and faults all read their values here.
 *
 * @param expected what a valid value is, to follow "is not" or "set it to"
 * @param reader takes stripped text in lower case
 */
public record Syntax<T>(String expected, Function<String, Optional<T>> reader) {
  private static final Pattern QUANTITY = Pattern.compile("(\\d{1,19}(?:\\.\\d{1,9})?) ?([a-z]*)");
  private static final Pattern SIZE_UNIT = Pattern.compile("(?:([kmgt])i?)?b?");
  private static final Map<String, Long> NANOS_IN =
      Map.of(
          "ns", 1L,
          "us", 1_000L,
          "ms", 1_000_000L,
          "", 1_000_000_000L,
          "s", 1_000_000_000L,
          "m", 60_000_000_000L,
          "min", 60_000_000_000L,
          "h", 3_600_000_000_000L,
          "d", 86_400_000_000_000L);

  /** As C writes one: decimal, {@code 0x1f} or {@code 017}. */
  public static final Syntax<Long> INTEGER = new Syntax<>("a whole number", Syntax::integer);

  /** A decimal number that counts something. */
  public static final Syntax<Integer> COUNT =
      new Syntax<>(
          "a number from 0",
          text -> text.matches("\\d{1,9}") ? Optional.of(Integer.valueOf(text)) : Optional.empty());

  /** A switch as its number, for those of NCCL's that give a negative one a meaning. */
  public static final Syntax<Long> NUMBERED_SWITCH =
      new Syntax<>(
          "1 or 0, on or off, true or false, yes or no",
          text ->
              switch (text) {
                case "on", "true", "yes" -> Optional.of(1L);
                case "off", "false", "no" -> Optional.of(0L);
                default -> integer(text);
              });

  /** Any number but 0 is on. */
  public static final Syntax<Boolean> SWITCH = NUMBERED_SWITCH.map(number -> number != 0);

  /** Bytes, with units in powers of 1024. */
  public static final Syntax<Long> SIZE =
      new Syntax<>(
          "a size such as 128, 64K or 1M",
          text -> text.startsWith("0x") ? integer(text) : quantity(text, Syntax::bytesIn));

  /** A bare number is in seconds. */
  public static final Syntax<Duration> TIME =
      new Syntax<>(
          "a time such as 500ms, 30s, 5m or 1h",
          text ->
              quantity(text, unit -> Optional.ofNullable(NANOS_IN.get(unit)))
                  .map(Duration::ofNanos));

  /** A time that {@link Options#timeout(Duration)} takes. */
  public static final Syntax<Duration> TIMEOUT =
      TIME.where(
          time -> time.isPositive() && time.compareTo(Options.MAX_TIMEOUT) <= 0,
          "above 0 and up to a year");

  /** The values of {@code --ring} and {@code MUSTER_RING}. */
  public static final Syntax<RingOrder> RING_ORDER =
      words(
          "nvml-index or fastest-links",
          Map.of(
              "nvml", RingOrder.NVML_INDEX,
              "nvml-index", RingOrder.NVML_INDEX,
              "fastest", RingOrder.FASTEST_LINKS,
              "fastest-links", RingOrder.FASTEST_LINKS));

  /** One of some words, given in lower case. An underscore reads as a hyphen. */
  public static <T> Syntax<T> words(String expected, Map<String, T> meanings) {
    return new Syntax<>(
        expected, text -> Optional.ofNullable(meanings.get(text.replace('_', '-'))));
  }

  /** The value, unless the text is not one. Case and surrounding space do not matter. */
  public Optional<T> read(String text) {
    return reader.apply(text.strip().toLowerCase(Locale.ROOT));
  }

  /** Only the values that pass a test, which {@code limit} puts in words. */
  public Syntax<T> where(Predicate<T> test, String limit) {
    return new Syntax<>(expected + ", " + limit, text -> reader.apply(text).filter(test));
  }

  /** The same text, read as another type. */
  public <U> Syntax<U> map(Function<T, U> conversion) {
    return new Syntax<>(expected, text -> reader.apply(text).map(conversion));
  }

  private static Optional<Long> integer(String text) {
    try {
      return Optional.of(Long.decode(text));
    } catch (NumberFormatException notOne) {
      return Optional.empty();
    }
  }

  private static Optional<Long> bytesIn(String unit) {
    Matcher prefix = SIZE_UNIT.matcher(unit);
    if (!prefix.matches()) {
      return Optional.empty();
    }
    return Optional.of(
        prefix.group(1) == null ? 1 : 1024L << (10 * "kmgt".indexOf(prefix.group(1))));
  }

  private static Optional<Long> quantity(String text, Function<String, Optional<Long>> units) {
    Matcher parts = QUANTITY.matcher(text);
    if (!parts.matches()) {
      return Optional.empty();
    }
    BigDecimal amount = new BigDecimal(parts.group(1));
    try {
      return units
          .apply(parts.group(2))
          .map(unit -> amount.multiply(BigDecimal.valueOf(unit)).longValueExact());
    } catch (ArithmeticException tooLargeOrFine) {
      return Optional.empty();
    }
  }
}
