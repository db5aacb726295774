package dev.muster.cli.conform;

import dev.muster.cli.console.JunitXml;
import dev.muster.conformance.Verdict;
import dev.muster.conformance.lab.Device;
import dev.muster.conformance.lab.Equipment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** All that one run of the suite found. */
record Findings(Equipment equipment, long seed, List<Verdict> verdicts) {
  boolean ok() {
    return count(Verdict.Status.FAILED) == 0;
  }

  long count(Verdict.Status status) {
    return verdicts.stream().filter(verdict -> verdict.status() == status).count();
  }

  Duration time() {
    return verdicts.stream().map(Verdict::time).reduce(Duration.ZERO, Duration::plus);
  }

  JunitXml.Suite suite() {
    List<JunitXml.Case> cases = new ArrayList<>();
    for (Verdict verdict : verdicts) {
      JunitXml.Outcome outcome =
          switch (verdict.status()) {
            case PASSED -> JunitXml.Outcome.PASSED;
            case FAILED -> JunitXml.Outcome.FAILED;
            case SKIPPED -> JunitXml.Outcome.SKIPPED;
          };
      String name = verdict.id() + " " + verdict.title();
      cases.add(new JunitXml.Case(name, outcome, verdict.reason(), verdict.time()));
    }
    return new JunitXml.Suite("muster.conform." + equipment.backend(), description(), cases);
  }

  /** What it ran on, by name. */
  Map<String, String> description() {
    Map<String, String> all = new LinkedHashMap<>();
    all.put("backend", equipment.backend());
    all.put("system", equipment.system());
    all.put("driver", equipment.driver().isEmpty() ? "none" : equipment.driver());
    for (Device gpu : equipment.gpus()) {
      all.put("GPU " + gpu.ordinal(), gpu.name() + " at " + gpu.busId());
    }
    all.put("seed", Long.toString(seed));
    return all;
  }
}
