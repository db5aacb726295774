package dev.muster.cli.doctor.survey;

import dev.muster.platform.Driver;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/** Holds primary contexts for the whole survey, since each takes a tenth of a second to make. */
final class Contexts implements AutoCloseable {
  private final Driver driver;
  private final Map<Integer, Long> held = new TreeMap<>();

  Contexts(Driver driver) {
    this.driver = driver;
  }

  long of(int device) {
    return held.computeIfAbsent(device, driver::retainPrimaryContext);
  }

  /** Makes the device's context current for one piece of work. */
  <T> T in(int device, Supplier<T> work) {
    long before = driver.currentContext();
    driver.setCurrentContext(of(device));
    try {
      return work.get();
    } finally {
      driver.setCurrentContext(before);
    }
  }

  void run(int device, Runnable work) {
    in(
        device,
        () -> {
          work.run();
          return true;
        });
  }

  @Override
  public void close() {
    // A broken GPU may refuse even this, and its fault is in the survey already.
    held.keySet().forEach(device -> Attempt.error(() -> driver.releasePrimaryContext(device)));
  }
}
