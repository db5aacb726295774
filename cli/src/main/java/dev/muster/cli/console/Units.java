package dev.muster.cli.console;

import dev.muster.platform.internal.Syntax;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Sizes and times, as people write them. */
public final class Units {
  private static final String PREFIXES = "KMGT";

  private Units() {}

  /** Reads a flag as the variables are read. */
  public static <T> T read(Syntax<T> syntax, String text) {
    return syntax
        .read(text)
        .orElseThrow(
            () -> new TypeConversionException("'" + text + "' is not " + syntax.expected() + "."));
  }

  /** Reads {@code 128}, {@code 64K} or {@code 1M}, in powers of 1024. */
  public static final class Size implements ITypeConverter<Long> {
    @Override
    public Long convert(String text) {
      return read(Syntax.SIZE, text);
    }
  }

  /** Reads {@code 500ms}, {@code 5s} or {@code 2m}. A bare number is in seconds. */
  public static final class Time implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      return read(Syntax.TIME, text);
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
}
