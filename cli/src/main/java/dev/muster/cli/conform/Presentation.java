package dev.muster.cli.conform;

import com.google.gson.JsonObject;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Style;
import dev.muster.cli.console.Table;
import dev.muster.cli.console.Units;
import dev.muster.conformance.Contract;
import dev.muster.conformance.HardwareRuns;
import dev.muster.conformance.Verdict;
import dev.muster.conformance.lab.Equipment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Findings for scripts and for people. */
final class Presentation {
  private final Findings findings;
  private final Set<String> rules = Contract.titles().keySet();
  private final HardwareRuns hardware = new HardwareRuns();

  Presentation(Findings findings) {
    this.findings = findings;
    String backend = findings.equipment().backend();
    for (Verdict verdict : findings.verdicts()) {
      if (verdict.status() == Verdict.Status.PASSED
          && !backend.equals(BackendKind.SIM.toString())) {
        hardware.add(backend, verdict.id());
      }
    }
  }

  JsonObject json() {
    Equipment equipment = findings.equipment();
    return new Json()
        .with("ok", findings.ok())
        .with("backend", equipment.backend())
        .with("system", equipment.system())
        .with("driver", equipment.driver().isEmpty() ? null : equipment.driver())
        .with("gpus", equipment.gpus())
        .with("seed", findings.seed())
        .with("seconds", findings.time().toMillis() / 1e3)
        .with(
            "rules",
            findings.verdicts(),
            verdict ->
                new Json()
                    .with("id", verdict.id())
                    .with("status", verdict.status().toString())
                    .with("tries", verdict.tries())
                    .with("reason", verdict.reason().isEmpty() ? null : verdict.reason())
                    .with("title", verdict.title())
                    .with("seconds", verdict.time().toMillis() / 1e3)
                    .with("hardware", hardware.backendsOf(verdict.id())))
        .build();
  }

  /** {@code replay} gives the command that tries one rule again. */
  String text(Style style, UnaryOperator<String> replay) {
    Table head = new Table("l");
    findings.description().forEach((name, value) -> head.add(style.bold(name), value));
    Table table = new Table("l");
    List<String> failures = new ArrayList<>();
    for (Verdict verdict : findings.verdicts()) {
      String status = verdict.status().toString();
      table.add(
          verdict.id() + (isUnproven(verdict) ? "*" : ""),
          switch (verdict.status()) {
            case PASSED -> style.good(status);
            case FAILED -> style.bad(status);
            case SKIPPED -> style.warning(status);
          },
          verdict.title()
              + (verdict.status() == Verdict.Status.SKIPPED
                  ? style.dim(": " + verdict.reason())
                  : ""));
      if (verdict.status() == Verdict.Status.FAILED) {
        failures.add(style.bad(verdict.id() + " " + verdict.title()));
        failures.add(verdict.reason());
        failures.add(
            rules.contains(verdict.id())
                ? "Replay with: " + replay.apply(verdict.id()) + "\n"
                : "");
      }
    }
    List<String> lines = new ArrayList<>(head.lines());
    lines.add("");
    lines.addAll(table.lines());
    lines.add(
        findings.verdicts().stream().anyMatch(this::isUnproven)
            ? "* No hardware has run this rule.\n"
            : "");
    lines.addAll(failures);
    lines.add(summary(style));
    return String.join("\n", lines) + "\n";
  }

  private boolean isUnproven(Verdict verdict) {
    return rules.contains(verdict.id()) && hardware.backendsOf(verdict.id()).isEmpty();
  }

  private String summary(Style style) {
    return "%s  %d passed, %d failed, %d skipped in %s."
        .formatted(
            findings.ok() ? style.good("OK") : style.bad("FAILED"),
            findings.count(Verdict.Status.PASSED),
            findings.count(Verdict.Status.FAILED),
            findings.count(Verdict.Status.SKIPPED),
            Units.format(findings.time()));
  }
}
