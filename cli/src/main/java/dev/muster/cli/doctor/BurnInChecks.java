package dev.muster.cli.doctor;

import dev.muster.cli.console.Units;
import dev.muster.cli.doctor.survey.BurnIn;
import dev.muster.sim.machine.NumberList;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;

/** Judges a burn-in. */
final class BurnInChecks {
  private static final String BITS = "burn-in";
  private static final String DRIFT = "drift";
  private static final double ENOUGH_SPEED = 0.85;

  private BurnInChecks() {}

  static List<Check> of(Optional<BurnIn> burnIn, boolean modelled) {
    return burnIn
        .map(run -> List.of(bits(run), drift(run.intervals(), modelled)))
        .orElseGet(() -> List.of(Check.skipped(BITS, "no job runs on the GPUs")));
  }

  private static Check bits(BurnIn run) {
    List<Check> findings = new ArrayList<>();
    String moved = " in " + Wording.size(run.bytes()) + " of collectives";
    if (run.wrongBits() > 0) {
      findings.add(
          Check.failed(
                  BITS,
                  Units.count(run.wrongBits(), "wrong bit")
                      + moved
                      + ", in data that went through GPU "
                      + NumberList.format(run.suspects()),
                  "Take the node out of service, since its results cannot be trusted, and have that GPU or its links replaced.")
              .about(run.suspects()));
    }
    run.failure().ifPresent(failure -> findings.add(Check.failed(BITS, failure)));
    return Check.merged(findings).orElseGet(() -> Check.passed(BITS, "no wrong bit" + moved));
  }

  private static Check drift(List<BurnIn.Interval> intervals, boolean modelled) {
    if (intervals.size() < 4) {
      return Check.skipped(DRIFT, "the burn-in ended too early");
    }
    String label = modelled ? " (modelled)" : "";
    String remedy = "Check the cooling and the power supplies, and that no other job has started.";
    List<Check> findings = new ArrayList<>();
    for (int gpu : intervals.getFirst().memory().keySet()) {
      Trend memory = Trend.of(intervals, each -> each.memory().getOrDefault(gpu, 0.0));
      if (memory.fell()) {
        findings.add(
            Check.failed(DRIFT, "GPU " + gpu + "'s memory went " + memory + label, remedy)
                .about(List.of(gpu)));
      }
    }
    String steady = "no GPU's memory slowed down" + label;
    // The simulator's collectives are too small for their speed to mean anything.
    if (!modelled) {
      Trend collectives = Trend.of(intervals, BurnIn.Interval::speed);
      steady += ", and collectives went " + collectives;
      if (collectives.fell()) {
        findings.add(Check.failed(DRIFT, "collectives went " + collectives, remedy));
      }
    }
    return Check.merged(findings).orElse(Check.passed(DRIFT, steady));
  }

  /** The best speeds of the first quarter and of the last. */
  private record Trend(double early, double late) {
    static Trend of(List<BurnIn.Interval> all, ToDoubleFunction<BurnIn.Interval> speed) {
      int quarter = all.size() / 4;
      return new Trend(
          all.stream().limit(quarter).mapToDouble(speed).max().orElseThrow(),
          all.reversed().stream().limit(quarter).mapToDouble(speed).max().orElseThrow());
    }

    boolean fell() {
      return late < ENOUGH_SPEED * early;
    }

    @Override
    public String toString() {
      return "from " + Wording.figure(early) + " to " + Wording.figure(late) + " GB/s";
    }
  }
}
