package dev.muster.cli.console;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Sizes and times, as people write them. */
public final class Units {
  private static final String NUMBER = "(\\d{1,19}(?:\\.\\d{1,9})?) ?";
  private static final Pattern SIZE = Pattern.compile(NUMBER + "(?:([KMGT])I?)?B?");
  private static final Pattern TIME = Pattern.compile(NUMBER + "(us|ms|s|m|min|h|)");
  private static final String PREFIXES = "KMGT";

  private Units() {}

  /** Reads {@code 128}, {@code 64K} or {@code 1M}, in powers of 1024. */
  public static final class Size implements ITypeConverter<Long> {
    @Override
    public Long convert(String text) {
      Matcher size = SIZE.matcher(text.strip().toUpperCase(Locale.ROOT));
      String hint = "a size. Write it as 128, 64K or 1M.";
      if (!size.matches()) {
        throw refusal(text, hint);
      }
      int power = size.group(2) == null ? 0 : PREFIXES.indexOf(size.group(2)) + 1;
      return scaled(text, size.group(1), 1L << (10 * power), hint);
    }
  }

  /** Reads {@code 500ms}, {@code 5s} or {@code 2m}. A bare number is in seconds. */
  public static final class Time implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      Matcher time = TIME.matcher(text.strip().toLowerCase(Locale.ROOT));
      String hint = "a time. Write it as 500ms, 5s or 2m.";
      if (!time.matches()) {
        throw refusal(text, hint);
      }
      long nanos =
          switch (time.group(2)) {
            case "us" -> 1_000L;
            case "ms" -> 1_000_000L;
            case "m", "min" -> 60_000_000_000L;
            case "h" -> 3_600_000_000_000L;
            default -> 1_000_000_000L;
          };
      return Duration.ofNanos(scaled(text, time.group(1), nanos, hint));
    }
  }

  /** A size in the largest unit that divides it: {@code 64 KiB}, {@code 1000 B}. */
  public static String format(long bytes) {
    int power = bytes == 0 ? 0 : Math.min(Long.numberOfTrailingZeros(bytes) / 10, 4);
    return (bytes >> (10 * power)) + (power == 0 ? " B" : " " + PREFIXES.charAt(power - 1) + "iB");
  }

  /** A time to about three digits: {@code 41 us}, {@code 12.5 ms}, {@code 2.00 s}. */
  public static String format(Duration time) {
    double micros = time.toNanos() / 1e3;
    if (micros < 1e3) {
      return String.format(Locale.ROOT, "%.0f us", micros);
    }
    return micros < 1e6
        ? String.format(Locale.ROOT, "%.1f ms", micros / 1e3)
        : String.format(Locale.ROOT, "%.2f s", micros / 1e6);
  }

  /** A time as {@link Time} reads it back. */
  public static String exactly(Duration time) {
    return BigDecimal.valueOf(time.toNanos(), 9).stripTrailingZeros().toPlainString() + "s";
  }

  /** A number with its noun: {@code 1 rank}, {@code 4 ranks}. */
  public static String count(long number, String noun) {
    String plural = number == 1 ? "" : noun.endsWith("s") ? "es" : "s";
    return String.format(Locale.ROOT, "%,d %s%s", number, noun, plural);
  }

  private static long scaled(String text, String number, long unit, String hint) {
    try {
      return new BigDecimal(number).multiply(BigDecimal.valueOf(unit)).longValueExact();
    } catch (ArithmeticException tooLargeOrFine) {
      throw refusal(text, hint);
    }
  }

  private static TypeConversionException refusal(String text, String hint) {
    return new TypeConversionException("'" + text + "' is not " + hint);
  }
}
