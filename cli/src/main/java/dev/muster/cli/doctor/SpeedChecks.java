package dev.muster.cli.doctor;

import dev.muster.cli.doctor.survey.Measurement;
import dev.muster.cli.doctor.survey.Survey;
import dev.muster.cli.doctor.survey.Suspects;
import dev.muster.core.support.Remedies;
import dev.muster.platform.CudaError;
import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.LinkModel;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds the outliers among measurements. Each is held to the best of its like: GPUs of one model,
 * or pairs of them that are joined in the same way.
 */
final class SpeedChecks {
  private static final double ENOUGH_SPEED = 0.75;

  private static final String IDLE = "Make sure that no other job uses the GPUs. ";

  private final Survey survey;
  private final String label;

  /** A figure that is worse than it should be, and the best of its like. */
  private record Outlier(Measurement figure, double best) {}

  private SpeedChecks(Survey survey, boolean modelled) {
    this.survey = survey;
    this.label = modelled ? " (modelled)" : "";
  }

  static List<Check> of(Survey survey, boolean modelled) {
    SpeedChecks checks = new SpeedChecks(survey, modelled);
    List<Check> all = new ArrayList<>();
    checks.errors().ifPresent(all::add);
    all.add(
        checks.check(
            "memory bandwidth",
            IDLE
                + "Then look at its clocks and temperature with `nvidia-smi -q -d CLOCK,PERFORMANCE`.",
            Measurement.Kind.MEMORY));
    all.add(
        checks.check(
            "host link",
            IDLE
                + "Then check the PCIe link of the card, and of each switch above it, with `lspci -vv`.",
            Measurement.Kind.TO_HOST,
            Measurement.Kind.FROM_HOST));
    String link =
        IDLE
            + "Then check `nvidia-smi nvlink -s` and `-e`, or for PCIe the switches' links and ACS with `lspci -vv`.";
    all.add(checks.check("pair bandwidth", link, Measurement.Kind.BANDWIDTH));
    all.add(checks.check("pair latency", link, Measurement.Kind.LATENCY));
    return all;
  }

  private Optional<Check> errors() {
    List<Check> findings = new ArrayList<>();
    survey
        .measurements()
        .errors()
        .forEach(
            (gpu, error) -> {
              Check failed =
                  Check.failed(
                          "copies",
                          "GPU " + gpu + " was not measured: " + error.getMessage(),
                          Remedies.of(error))
                      .about(List.of(gpu));
              findings.add(error.is(CudaError.OUT_OF_MEMORY) ? failed.atMostAWarning() : failed);
            });
    return Check.merged(findings);
  }

  private Check check(String name, String remedy, Measurement.Kind... kinds) {
    List<Measurement> figures =
        Stream.of(kinds).flatMap(kind -> survey.measurements().of(kind).stream()).toList();
    if (figures.isEmpty()) {
      return Check.skipped(
          name, isOfAPair(kinds[0]) ? "there are fewer than 2 usable GPUs" : "no GPU can be used");
    }
    List<Outlier> outliers = outliers(figures);
    if (outliers.isEmpty()) {
      return Check.passed(
          name, Stream.of(kinds).map(this::range).collect(Collectors.joining(", ")) + label);
    }
    List<Integer> culprits = culprits(outliers);
    String lead =
        isOfAPair(kinds[0]) && culprits.size() == 1
            ? "GPU " + culprits.getFirst() + " is the outlier: "
            : "";
    return Check.failed(
            name,
            lead + Wording.list(outliers.stream().map(SpeedChecks::describe).toList()) + label,
            remedy)
        .about(culprits);
  }

  private List<Outlier> outliers(List<Measurement> figures) {
    Map<List<Object>, DoubleSummaryStatistics> likes =
        figures.stream()
            .collect(
                Collectors.groupingBy(
                    this::like, Collectors.summarizingDouble(Measurement::value)));
    List<Outlier> outliers = new ArrayList<>();
    for (Measurement figure : figures) {
      DoubleSummaryStatistics like = Objects.requireNonNull(likes.get(like(figure)));
      if (figure.kind() == Measurement.Kind.LATENCY) {
        if (LinkModel.isMuchLater(figure.value(), like.getMin())) {
          outliers.add(new Outlier(figure, like.getMin()));
        }
      } else if (figure.value() < ENOUGH_SPEED * like.getMax()) {
        outliers.add(new Outlier(figure, like.getMax()));
      }
    }
    return outliers;
  }

  /** Figures with equal keys should be equal. */
  private List<Object> like(Measurement figure) {
    Connection link = survey.nvml().connections().at(figure.gpu(), figure.peer());
    // Without NVML nothing says which pairs are joined alike.
    boolean unknown = survey.nvml().indices().size() < survey.gpus().size();
    return List.of(
        figure.kind(),
        model(figure.gpu()),
        model(figure.peer()),
        !isOfAPair(figure.kind())
            ? ""
            : unknown
                ? Set.of(figure.gpu(), figure.peer())
                : List.of(link.label(), survey.peers().finding(figure.gpu(), figure.peer())));
  }

  private String model(int ordinal) {
    Gpu gpu = survey.gpus().get(ordinal).gpu();
    return gpu.name() + " " + gpu.multiprocessors();
  }

  private static List<Integer> culprits(List<Outlier> outliers) {
    return Suspects.among(
        outliers.stream().map(each -> List.of(each.figure().gpu(), each.figure().peer())).toList());
  }

  private String range(Measurement.Kind kind) {
    DoubleSummaryStatistics all =
        survey.measurements().of(kind).stream().mapToDouble(Measurement::value).summaryStatistics();
    return Stream.of(all.getMin(), all.getMax())
            .map(Wording::figure)
            .distinct()
            .collect(Collectors.joining(" to "))
        + unit(kind);
  }

  private static String describe(Outlier outlier) {
    Measurement figure = outlier.figure();
    return "GPU %s%s has %s%s against %s"
        .formatted(
            figure.gpu(),
            isOfAPair(figure.kind()) ? " to " + figure.peer() : "",
            Wording.figure(figure.value()),
            unit(figure.kind()),
            Wording.figure(outlier.best()));
  }

  private static String unit(Measurement.Kind kind) {
    return switch (kind) {
      case MEMORY, BANDWIDTH -> " GB/s";
      case TO_HOST -> " GB/s to the host";
      case FROM_HOST -> " GB/s from the host";
      case LATENCY -> " us";
    };
  }

  private static boolean isOfAPair(Measurement.Kind kind) {
    return kind == Measurement.Kind.BANDWIDTH || kind == Measurement.Kind.LATENCY;
  }
}
