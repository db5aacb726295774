package dev.muster.harness.fault;

import dev.muster.Backend;
import dev.muster.platform.NativeError;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Which effects can happen at which points. */
final class FaultRules {
  private static final Pattern NAMED_POINT = Pattern.compile("@[A-Za-z0-9_.-]{1,64}");

  private FaultRules() {}

  static void check(int rank, String point, int nth, boolean lasting, Effect effect) {
    require(
        rank >= 0 && rank < Backend.MAX_RANKS_ACROSS_HOSTS,
        "ranks are from 0 to " + (Backend.MAX_RANKS_ACROSS_HOSTS - 1));
    require(nth >= 1, "calls are counted from 1");
    checkPoint(point);
    require(nth == 1 || !point.equals(Fault.START), "a rank starts only once; leave the count out");
    switch (effect) {
      case Effect.Fail(NativeError error) -> {
        if (!NativeCalls.injectable(point).contains(error)) {
          throw new IllegalArgumentException(
              point + " cannot fail with " + error.symbol() + "; " + errorsOf(point));
        }
      }
      case Effect.Shorten _ ->
          require(NativeCalls.canBeShort(point), "only sendmsg and recvmsg can be short");
      case Effect.Delay _ -> {}
      case Effect.Absent _ ->
          require(point.equals(Fault.START) && !lasting, "write an absent rank as RANK=absent");
      default -> require(!lasting, "only an error, short and delay can last; leave the + out");
    }
  }

  static void checkOwn(String point) {
    require(
        !point.startsWith("@") && !point.equals(Fault.START),
        "only a call can be the code's own; leave own. out");
  }

  static void checkPoint(String point) {
    if (point.startsWith("@")) {
      require(
          NAMED_POINT.matcher(point).matches(),
          "a named point is @ and up to 64 letters, digits, dots, dashes or underscores");
    } else if (!point.equals(Fault.START)
        && !point.equals(Fault.ANY)
        && !NativeCalls.names().contains(point)) {
      throw new IllegalArgumentException(
          "there is no call "
              + point
              + "; the nearest is "
              + Suggestions.nearest(point, NativeCalls.names())
              + ", and a point that the code names starts with @");
    }
  }

  static String namedPoint(String name) {
    String point = "@" + Objects.requireNonNull(name, "name");
    if (!NAMED_POINT.matcher(point).matches()) {
      throw new IllegalArgumentException(
          "'"
              + name
              + "' cannot name a point; "
              + (name.startsWith("@")
                  ? "leave out the @, which only a fault has"
                  : "use 1 to 64 letters, digits, dots, dashes or underscores"));
    }
    return point;
  }

  /** What to offer someone who named the wrong error. */
  static String errorsOf(String point) {
    List<NativeError> errors = NativeCalls.errors(point);
    if (NativeCalls.injectable(point).isEmpty()) {
      return "it has no errors, so try kill, stall or delay:TIME";
    }
    return "give the name or number of any error of its library, such as "
        + (errors.isEmpty() ? NativeCalls.injectable(point).subList(0, 1) : errors)
            .stream().map(Object::toString).collect(Collectors.joining(", "));
  }

  private static void require(boolean valid, String rule) {
    if (!valid) {
      throw new IllegalArgumentException(rule);
    }
  }
}
