package dev.muster.cli.doctor;

import com.google.gson.JsonObject;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.JunitXml;
import dev.muster.cli.console.Style;
import dev.muster.cli.console.Table;
import dev.muster.cli.console.Units;
import dev.muster.cli.doctor.survey.BurnIn;
import dev.muster.cli.doctor.survey.HealthSurvey;
import dev.muster.cli.doctor.survey.Measurement;
import dev.muster.cli.doctor.survey.Measurements;
import dev.muster.cli.doctor.survey.Survey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.SortedMap;

/**
 * All that the doctor found, for people and for scripts.
 *
 * @param surveys by host. A real machine is host 0, and has none if a step got stuck
 */
record DoctorReport(BackendKind backend, List<Check> checks, SortedMap<Integer, Survey> surveys) {
  private static final int NAME_WIDTH = 21;

  boolean ok() {
    return count(Check.Status.FAILED) == 0;
  }

  boolean isModelled() {
    return backend == BackendKind.SIM;
  }

  JsonObject json() {
    List<JsonObject> figures = new ArrayList<>();
    List<JsonObject> readings = new ArrayList<>();
    surveys.forEach(
        (host, survey) -> {
          survey.measurements().figures().forEach(figure -> figures.add(json(host, figure)));
          survey.health().forEach(gpu -> readings.add(json(host, gpu)));
        });
    Json json =
        new Json()
            .with("ok", ok())
            .with("backend", backend.toString())
            .with(
                "checks",
                checks,
                check ->
                    new Json()
                        .with("name", check.name())
                        .with("status", check.status().word())
                        .with("detail", check.detail())
                        .with("remedy", check.remedy())
                        .with("gpus", check.gpus()))
            .with("modelled", isModelled())
            .with("figures", figures)
            .with("readings", readings);
    List<BurnIn> burnIns =
        surveys.values().stream().flatMap(each -> each.burnIn().stream()).toList();
    if (!burnIns.isEmpty()) {
      json.with("wrongBits", burnIns.stream().mapToLong(BurnIn::wrongBits).sum());
    }
    return json.build();
  }

  private static JsonObject json(int host, Measurement figure) {
    return new Json()
        .with("kind", figure.kind().name().toLowerCase(Locale.ROOT).replace('_', '-'))
        .with("host", host)
        .with("gpu", figure.gpu())
        .with("peer", figure.peer() == figure.gpu() ? null : figure.peer())
        .with("value", MachineCapture.rounded(figure.value()))
        .with("unit", figure.kind() == Measurement.Kind.LATENCY ? "us" : "GB/s")
        .build();
  }

  /** What NVML said, before any judgement. What a GPU does not support is null or left out. */
  private static JsonObject json(int host, HealthSurvey gpu) {
    return new Json()
        .with("host", host)
        .with("gpu", gpu.gpu())
        .with("busId", gpu.busId())
        .with("fields", gpu.fields())
        .with("clockEvents", gpu.clockEvents().orElse(null))
        .with("pcie", gpu.pcie().orElse(null))
        .with("nvLinks", gpu.nvLinks())
        .with("fabric", gpu.fabric().orElse(null))
        .build();
  }

  JunitXml.Suite suite() {
    List<JunitXml.Case> cases = new ArrayList<>();
    for (Check check : checks) {
      JunitXml.Outcome outcome =
          switch (check.status()) {
            case PASSED, WARNING -> JunitXml.Outcome.PASSED;
            case SKIPPED -> JunitXml.Outcome.SKIPPED;
            case FAILED -> JunitXml.Outcome.FAILED;
          };
      String text =
          (check.status() == Check.Status.WARNING ? "Warning: " : "")
              + check.detail()
              + (check.remedy().isEmpty() ? "" : "\nRemedy: " + check.remedy());
      cases.add(new JunitXml.Case(check.name(), outcome, text, Duration.ZERO));
    }
    return new JunitXml.Suite("muster.doctor." + backend, Map.of(), cases);
  }

  String text(Style style) {
    List<String> lines = new ArrayList<>();
    for (Check check : checks) {
      String mark =
          switch (check.status()) {
            case PASSED -> style.good("ok  ");
            case WARNING -> style.warning("warn");
            case FAILED -> style.bad("FAIL");
            case SKIPPED -> style.dim("skip");
          };
      lines.add(mark + "  " + padded(check.name()) + check.detail().replaceAll("\\p{Cc}", " "));
      if (!check.remedy().isEmpty()) {
        lines.add("      " + padded("") + style.bold("Remedy: ") + check.remedy());
      }
    }
    surveys.forEach(
        (host, survey) -> {
          String lead =
              (surveys.size() > 1 ? "Host " + host + ": " : "")
                  + (isModelled() ? "Modelled" : "Measured");
          lines.addAll(matrices(lead, survey.measurements(), style));
        });
    lines.add("");
    lines.add(
        Units.count(count(Check.Status.FAILED), "fault")
            + ", "
            + Units.count(count(Check.Status.WARNING), "warning"));
    return String.join("\n", lines) + "\n";
  }

  private static List<String> matrices(String lead, Measurements measured, Style style) {
    List<Integer> gpus =
        measured.of(Measurement.Kind.MEMORY).stream().map(Measurement::gpu).toList();
    List<Integer> peers =
        measured.of(Measurement.Kind.BANDWIDTH).stream()
            .map(Measurement::peer)
            .distinct()
            .sorted()
            .toList();
    List<String> header = new ArrayList<>(List.of(""));
    peers.forEach(peer -> header.add("GPU" + peer));
    Table latencies = new Table("lr");
    latencies.add(List.copyOf(header));
    header.addAll(List.of("memory", "to host", "from host"));
    Table speeds = new Table("lr");
    speeds.add(header);
    for (int gpu : gpus) {
      List<String> row = row(measured, Measurement.Kind.BANDWIDTH, gpu, peers);
      for (Measurement.Kind kind :
          List.of(Measurement.Kind.MEMORY, Measurement.Kind.TO_HOST, Measurement.Kind.FROM_HOST)) {
        row.add(cell(measured.value(kind, gpu, gpu)));
      }
      speeds.add(row);
      latencies.add(row(measured, Measurement.Kind.LATENCY, gpu, peers));
    }
    List<String> lines = new ArrayList<>();
    if (!gpus.isEmpty()) {
      lines.addAll(
          List.of(
              "", style.bold(lead + " GB/s" + (peers.isEmpty() ? "" : ", from row to column"))));
      lines.addAll(speeds.lines());
    }
    if (!peers.isEmpty()) {
      lines.addAll(List.of("", style.bold(lead + " latency in microseconds")));
      lines.addAll(latencies.lines());
    }
    return lines;
  }

  private static List<String> row(
      Measurements measured, Measurement.Kind kind, int gpu, List<Integer> peers) {
    List<String> row = new ArrayList<>(List.of("GPU" + gpu));
    peers.forEach(peer -> row.add(cell(measured.value(kind, gpu, peer))));
    return row;
  }

  private static String cell(OptionalDouble value) {
    return value.isPresent() ? Wording.figure(value.getAsDouble()) : "-";
  }

  private long count(Check.Status status) {
    return checks.stream().filter(check -> check.status() == status).count();
  }

  private static String padded(String name) {
    return name + " ".repeat(Math.max(1, NAME_WIDTH - name.length()));
  }
}
