package dev.muster.cli.doctor;

import dev.muster.Failure;
import java.util.Locale;

/**
 * One thing that was looked at.
 *
 * @param remedy what to do about a warning or a failure; otherwise empty
 */
record Check(String name, Check.Status status, String detail, String remedy) {
  enum Status {
    PASSED,
    /** Jobs run, but slower or with less than they might. */
    WARNING,
    /** Jobs that need this fail. */
    FAILED,
    SKIPPED;

    String word() {
      return name().toLowerCase(Locale.ROOT);
    }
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

  /** The same finding, where nothing that was asked for depends on it. */
  Check atMostAWarning() {
    return status == Status.FAILED ? warning(name, detail, remedy) : this;
  }
}
