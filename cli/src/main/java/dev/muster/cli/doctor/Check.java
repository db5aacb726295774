package dev.muster.cli.doctor;

import dev.muster.Failure;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * One thing that was looked at.
 *
 * @param remedy what to do about a warning or a failure; otherwise empty
 * @param gpus the GPUs that a warning or a failure is about, if it is about any
 */
record Check(String name, Check.Status status, String detail, String remedy, List<Integer> gpus) {
  enum Status {
    PASSED,
    SKIPPED,
    /** Jobs run, but with less than they might. */
    WARNING,
    /** Something is broken, so that jobs fail or are slower than on a healthy machine. */
    FAILED;

    String word() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  Check(String name, Status status, String detail, String remedy) {
    this(name, status, detail, remedy, List.of());
  }

  static Check passed(String name, String detail) {
    return new Check(name, Status.PASSED, detail, "");
  }

  static Check warning(String name, String detail, String remedy) {
    return new Check(name, Status.WARNING, detail, remedy);
  }

  static Check failed(String name, String detail, String remedy) {
    return new Check(name, Status.FAILED, detail, remedy);
  }

  static Check failed(String name, Failure failure) {
    return failed(
        name,
        failure.code() + " while " + failure.step() + ": " + failure.detail(),
        failure.remedy());
  }

  static Check skipped(String name, String why) {
    return new Check(name, Status.SKIPPED, why, "");
  }

  /** Findings under one name as a single check, with the worst of them first. */
  static Optional<Check> merged(List<Check> findings) {
    List<Check> sorted =
        findings.stream().sorted(Comparator.comparing(Check::status).reversed()).toList();
    return sorted.stream()
        .findFirst()
        .map(
            worst ->
                new Check(
                    worst.name,
                    worst.status,
                    sorted.stream().map(Check::detail).collect(Collectors.joining("; ")),
                    sorted.stream().map(Check::remedy).distinct().collect(Collectors.joining(" ")),
                    sorted.stream()
                        .filter(each -> each.status == worst.status)
                        .flatMap(each -> each.gpus.stream())
                        .distinct()
                        .sorted()
                        .toList()));
  }

  Check about(List<Integer> gpus) {
    return new Check(name, status, detail, remedy, gpus);
  }

  Check named(String name) {
    return new Check(name, status, detail, remedy, gpus);
  }

  /** The same finding, where nothing that was asked for depends on it. */
  Check atMostAWarning() {
    return status == Status.FAILED ? warning(name, detail, remedy).about(gpus) : this;
  }
}
