package dev.muster.harness.fault;

import dev.muster.platform.NativeError;
import dev.muster.platform.internal.Syntax;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads and writes the text of a fault. */
final class FaultSyntax {
  static final String HELP =
      """
      RANK[:POINT[:N[+]]]=EFFECT, such as 2:cuMemAlloc:3=OUT_OF_MEMORY
        POINT   a native call, any, @NAME for a point that the code names, or start (the default);
                own.CALL and own.any count only the calls that the rank's code makes itself

        N       which of that rank's passes of the point, from 1; with +, all later ones too
        EFFECT  an error's name or number, short[:BYTES], delay:TIME, stall, kill, interrupt,
                terminate[:GRACE], lose-gpu, intrude:junk|silence|squat|unlink, absent,
                late:TIME, reset, partition[:TIME] or lose-host\
      """;

  private static final String OWN = "own.";
  private static final int MAX_LENGTH = 256;
  private static final Duration DEFAULT_GRACE = Duration.ofSeconds(1);
  private static final Pattern SHAPE =
      Pattern.compile("(\\d{1,9})(?::([^:=]+)(?::(\\d{1,9})(\\+)?)?)?=([^:=]+)(?::([^:=]+))?");
  private static final Pattern WRAPPING =
      Pattern.compile("^[\\s\"'`\u00a0\ufeff]++|[\\s\"'`\u00a0\ufeff]++$");
  private static final List<Map.Entry<String, TimeUnit>> UNITS =
      List.of(
          Map.entry("h", TimeUnit.HOURS),
          Map.entry("m", TimeUnit.MINUTES),
          Map.entry("s", TimeUnit.SECONDS),
          Map.entry("ms", TimeUnit.MILLISECONDS),
          Map.entry("us", TimeUnit.MICROSECONDS),
          Map.entry("ns", TimeUnit.NANOSECONDS));
  private static final List<String> EFFECTS =
      List.of(
          "short",
          "delay",
          "stall",
          "kill",
          "terminate",
          "interrupt",
          "lose-gpu",
          "intrude",
          "absent",
          "late",
          "reset",
          "partition",
          "lose-host");

  private FaultSyntax() {}

  static List<Fault> parseAll(String text) {
    return Arrays.stream(text.split("[,\\s\u00a0]+", -1))
        .filter(part -> !part.isEmpty())
        .map(FaultSyntax::parse)
        .toList();
  }

  static Fault parse(String text) {
    if (text.length() > MAX_LENGTH) {
      throw new IllegalArgumentException("a fault has at most " + MAX_LENGTH + " characters");
    }
    String bare = WRAPPING.matcher(text).replaceAll("");
    Matcher parts = SHAPE.matcher(bare);
    if (!parts.matches()) {
      throw new IllegalArgumentException("bad fault '" + bare + "': write " + HELP);
    }
    try {
      String written = Objects.requireNonNullElse(parts.group(2), Fault.START);
      String point = written.startsWith(OWN) ? written.substring(OWN.length()) : written;
      FaultRules.checkPoint(point);
      return new Fault(
          Integer.parseInt(parts.group(1)),
          point,
          parts.group(3) == null ? 1 : Integer.parseInt(parts.group(3)),
          parts.group(4) != null,
          effect(point, parts.group(5), parts.group(6)),
          written.startsWith(OWN));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("bad fault '" + bare + "': " + e.getMessage(), e);
    }
  }

  static String format(Fault fault) {
    boolean atStart = fault.point().equals(Fault.START) && !fault.lasting();
    String where =
        atStart
            ? ""
            : ":"
                + (fault.own() ? OWN : "")
                + fault.point()
                + ":"
                + fault.nth()
                + (fault.lasting() ? "+" : "");
    String effect =
        switch (fault.effect()) {
          case Effect.Fail(NativeError error) -> error.toString();
          case Effect.Shorten(int bytes) -> bytes == 1 ? "short" : "short:" + bytes;
          case Effect.Delay(Duration time) -> (atStart ? "late:" : "delay:") + format(time);
          case Effect.Stall _ -> "stall";
          case Effect.Kill _ -> "kill";
          case Effect.Terminate(Duration grace) -> "terminate:" + format(grace);
          case Effect.Interrupt _ -> "interrupt";
          case Effect.Absent _ -> "absent";
          case Effect.LoseGpu _ -> "lose-gpu";
          case Effect.Reset _ -> "reset";
          case Effect.Partition(Duration time) ->
              time.equals(Effect.MAX_TIME) ? "partition" : "partition:" + format(time);
          case Effect.LoseHost _ -> "lose-host";
          case Effect.Intrude(Intrusion how) -> "intrude:" + how.name().toLowerCase(Locale.ROOT);
        };
    return fault.rank() + where + "=" + effect;
  }

  private static Effect effect(String point, String name, @Nullable String argument) {
    return switch (name.toLowerCase(Locale.ROOT)) {
      case "short" -> Effect.shorten(argument == null ? 1 : bytes(argument));
      case "delay", "late" -> Effect.delay(time(argument));
      case "terminate" -> Effect.terminate(argument == null ? DEFAULT_GRACE : time(argument));
      case "partition" -> Effect.partition(argument == null ? Effect.MAX_TIME : time(argument));
      case "intrude" -> Effect.intrude(intrusion(argument));
      default -> {
        Effect effect = plainEffect(point, name);
        if (argument != null) {
          throw new IllegalArgumentException(name + " takes nothing after it; drop :" + argument);
        }
        yield effect;
      }
    };
  }

  private static Effect plainEffect(String point, String name) {
    return switch (name.toLowerCase(Locale.ROOT)) {
      case "stall" -> Effect.stall();
      case "kill" -> Effect.kill();
      case "interrupt" -> Effect.interrupt();
      case "absent" -> Effect.absent();
      case "reset" -> Effect.reset();
      case "lose-host" -> Effect.loseHost();
      case "lose-gpu" -> Effect.loseGpu();
      default -> Effect.fail(error(point, name));
    };
  }

  private static NativeError error(String point, String name) {
    for (NativeError error : NativeCalls.injectable(point)) {
      if (name.equalsIgnoreCase(error.toString())
          || name.equalsIgnoreCase(error.symbol())
          || name.equals(Integer.toString(error.code()))) {
        return error;
      }
    }
    throw new IllegalArgumentException(
        name
            + " is neither an effect ("
            + String.join(", ", EFFECTS)
            + ") nor an error of "
            + point
            + "; "
            + FaultRules.errorsOf(point));
  }

  private static Intrusion intrusion(@Nullable String name) {
    for (Intrusion how : Intrusion.values()) {
      if (how.name().equalsIgnoreCase(name)) {
        return how;
      }
    }
    throw new IllegalArgumentException("intrude takes :junk, :silence, :squat or :unlink");
  }

  private static int bytes(String text) {
    return Syntax.SIZE
        .read(text)
        .filter(bytes -> bytes <= Integer.MAX_VALUE)
        .orElseThrow(
            () -> new IllegalArgumentException("short takes a number of bytes, as in short:7"))
        .intValue();
  }

  private static Duration time(@Nullable String text) {
    return Syntax.TIME
        .read(Objects.requireNonNullElse(text, ""))
        .orElseThrow(
            () -> new IllegalArgumentException("give a time after a colon, such as :500ms"));
  }

  private static String format(Duration time) {
    long nanos = time.toNanos();
    for (Map.Entry<String, TimeUnit> unit : UNITS) {
      long each = unit.getValue().toNanos(1);
      if (nanos >= each && nanos % each == 0) {
        return nanos / each + unit.getKey();
      }
    }
    return "0s";
  }
}
