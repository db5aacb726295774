package dev.muster.cli.doctor;

import dev.muster.cli.doctor.survey.Measurement;
import dev.muster.cli.doctor.survey.Survey;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Writes a diagnosis in Prometheus's text format. Every metric is a gauge. */
final class Prometheus {
  /** The lines of each metric, which must stand together. */
  private final Map<String, List<String>> metrics = new LinkedHashMap<>();

  private Prometheus() {}

  static String of(DoctorReport diagnosis, Instant now) {
    Prometheus out = new Prometheus();
    out.add("ok", "Whether no check failed.", "", diagnosis.ok() ? 1 : 0);
    out.add(
        "last_run_timestamp_seconds", "When the doctor ran.", "", (double) now.getEpochSecond());
    for (Check check : diagnosis.checks()) {
      for (Check.Status status : Check.Status.values()) {
        out.add(
            "check",
            "Whether a check has this status.",
            label("check", check.name()) + "," + label("status", status.word()),
            check.status() == status ? 1 : 0);
      }
    }
    diagnosis
        .surveys()
        .forEach(
            (host, survey) -> {
              String source = label("source", diagnosis.isModelled() ? "modelled" : "measured");
              out.add(
                  survey,
                  source + (diagnosis.surveys().size() > 1 ? "," + label("host", host) : ""));
            });
    return out.metrics.values().stream().flatMap(List::stream).collect(Collectors.joining());
  }

  private void add(Survey survey, String source) {
    for (Measurement figure : survey.measurements().figures()) {
      String gpu =
          String.join(
              ",",
              label("gpu", figure.gpu()),
              label("bus_id", survey.gpus().get(figure.gpu()).gpu().busId()),
              source);
      String pair = gpu + "," + label("peer", figure.peer());
      double bytes = Math.rint(figure.value() * 1e9);
      switch (figure.kind()) {
        case MEMORY ->
            add(
                "memory_bytes_per_second",
                "Bytes read and written by a copy within a GPU.",
                gpu,
                bytes);
        case TO_HOST ->
            add("to_host_bytes_per_second", "A copy to pinned host memory.", gpu, bytes);
        case FROM_HOST ->
            add("from_host_bytes_per_second", "A copy from pinned host memory.", gpu, bytes);
        case BANDWIDTH -> add("peer_bytes_per_second", "A copy to another GPU.", pair, bytes);
        case LATENCY ->
            add(
                "peer_latency_seconds",
                "A small copy to another GPU.",
                pair,
                Math.rint(figure.value() * 1e3) / 1e9);
      }
    }
    survey
        .burnIn()
        .ifPresent(
            run ->
                add(
                    "burn_in_bit_errors",
                    "Wrong bits in the burn-in.",
                    source,
                    (double) run.wrongBits()));
  }

  private void add(String suffix, String help, String labels, double value) {
    String name = "muster_doctor_" + suffix;
    metrics
        .computeIfAbsent(
            name,
            _ ->
                new ArrayList<>(
                    List.of("# HELP " + name + " " + help + "\n# TYPE " + name + " gauge\n")))
        .add(
            name
                + (labels.isEmpty() ? " " : "{" + labels + "} ")
                + BigDecimal.valueOf(value).stripTrailingZeros().toPlainString()
                + "\n");
  }

  private static String label(String name, Object value) {
    String escaped =
        value.toString().replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
    return name + "=\"" + escaped + "\"";
  }
}
