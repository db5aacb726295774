package dev.muster.harness.sweep;

import dev.muster.harness.Layout;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.fault.Intrusion;
import dev.muster.harness.fault.NativeCalls;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The faults of each kind that apply at a point of one job. */
record FaultCatalog(Layout layout, Duration timeout) {
  private static final Set<String> MEETING_CALLS = Set.of("bind", "listen", "connect", "accept4");
  private static final int LASTING_SHORT_BYTES = 7;
  private static final Duration LONGEST_DELAY = Duration.ofMillis(60);

  // From a kill in the middle of the clean-up that SIGTERM starts, to one after it.
  private static final List<Duration> GRACES =
      List.of(Duration.ofNanos(30_000), Duration.ofNanos(300_000), Duration.ofMillis(30));

  List<Fault> at(Point point, FaultKind kind) {
    if (point.name().equals(Fault.START)) {
      return kind == FaultKind.ARRIVAL ? arrivals(point) : List.of();
    }
    return switch (kind) {
      case ERROR -> errors(point).toList();
      case LASTING_ERROR -> errors(point).map(Fault::fromThenOn).toList();
      case SHORT -> shortened(point);
      case DELAY -> List.of(point.with(Effect.delay(briefly())));
      case STALL -> stalls(point);
      case KILL -> List.of(point.with(Effect.kill()));
      case TERMINATE ->
          List.of(point.with(Effect.terminate(GRACES.get(point.nth() % GRACES.size()))));
      case INTERRUPT -> List.of(point.with(Effect.interrupt()));
      case ARRIVAL -> List.of();
      case LOSE_GPU ->
          point.name().startsWith("cu") ? List.of(point.with(Effect.loseGpu())) : List.of();
      case INTRUDE -> intrusions(point);
      case RESET -> List.of(point.with(Effect.reset()));
      case PARTITION ->
          List.of(
              point.with(Effect.partition(briefly())),
              point.with(Effect.partition(Effect.MAX_TIME)));
      case LOSE_HOST -> List.of(point.with(Effect.loseHost()));
    };
  }

  List<Fault> at(Point point, Set<FaultKind> kinds) {
    return kinds.stream().flatMap(kind -> at(point, kind).stream()).toList();
  }

  private static Stream<Fault> errors(Point point) {
    return NativeCalls.errors(point.name()).stream().map(error -> point.with(Effect.fail(error)));
  }

  private static List<Fault> shortened(Point point) {
    if (!NativeCalls.canBeShort(point.name())) {
      return List.of();
    }
    Fault once = point.with(Effect.shorten(1));
    return point.nth() > 1
        ? List.of(once)
        : List.of(once, point.with(Effect.shorten(LASTING_SHORT_BYTES)).fromThenOn());
  }

  private List<Fault> stalls(Point point) {
    Fault thread = point.with(Effect.delay(tooLong()));
    return layout.processCount() == 1
        ? List.of(thread)
        : List.of(thread, point.with(Effect.stall()));
  }

  private List<Fault> arrivals(Point point) {
    return List.of(
        Fault.late(point.rank(), timeout.dividedBy(4)),
        Fault.late(point.rank(), tooLong()),
        Fault.absent(point.rank()));
  }

  private static List<Fault> intrusions(Point point) {
    return MEETING_CALLS.contains(point.name())
        ? Arrays.stream(Intrusion.values()).map(how -> point.with(Effect.intrude(how))).toList()
        : List.of();
  }

  private Duration briefly() {
    return Collections.min(List.of(timeout.dividedBy(16), LONGEST_DELAY));
  }

  private Duration tooLong() {
    return Collections.min(List.of(timeout.multipliedBy(2), Effect.MAX_TIME));
  }
}
