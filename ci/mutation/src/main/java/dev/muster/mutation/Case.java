package dev.muster.mutation;

import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.pitest.testapi.Description;
import org.pitest.testapi.ExecutedInDiscovery;
import org.pitest.testapi.ResultCollector;
import org.pitest.testapi.TestUnit;

/** One test. Its failure counts only once it has also passed in this JVM. */
final class Case implements TestUnit, ExecutedInDiscovery {
  private enum Outcome {
    PASSED,
    FAILED,
    OUT_OF_TIME
  }

  private static final long SPARE_MILLIS = 1000;
  private static final int SLOWER = 5;
  private static final long COLD_MILLIS = 20_000;

  private final Launcher launcher;
  private final Catalogue.Entry entry;
  private boolean trusted;

  Case(Launcher launcher, Catalogue.Entry entry) {
    this.launcher = launcher;
    this.entry = entry;
  }

  @Override
  public Description getDescription() {
    return entry.description();
  }

  @Override
  public void execute(ResultCollector results) {
    results.notifyStart(getDescription());
    switch (judge()) {
      case PASSED -> results.notifyEnd(getDescription());
      case FAILED -> results.notifyEnd(getDescription(), new AssertionError());
      // PIT has no other way to be told, short of ending the JVM. ci/mutate counts these apart.
      case OUT_OF_TIME ->
          results.notifyEnd(
              new Description(entry.id() + " OUT_OF_TIME", entry.testClass()),
              new AssertionError());
    }
  }

  private Outcome judge() {
    long allowed = SPARE_MILLIS + SLOWER * entry.millis();
    Outcome outcome = run(allowed);
    if (outcome == Outcome.PASSED || trusted) {
      trusted = true;
      return outcome;
    }
    Swapper.takeOut();
    trusted = run(allowed + COLD_MILLIS) == Outcome.PASSED;
    if (trusted && outcome == Outcome.FAILED) {
      return outcome;
    }
    Swapper.putBack();
    // The time may have gone on loading classes.
    return trusted ? run(allowed) : Outcome.PASSED;
  }

  private Outcome run(long millis) {
    var listener =
        new TestExecutionListener() {
          boolean failed;

          @Override
          public void executionFinished(TestIdentifier test, TestExecutionResult result) {
            failed |= result.getStatus() == TestExecutionResult.Status.FAILED;
          }
        };
    Fuse.arm(millis);
    launcher.execute(
        LauncherDiscoveryRequestBuilder.request()
            .selectors(DiscoverySelectors.selectUniqueId(entry.id()))
            .build(),
        listener);
    boolean blown = Fuse.disarm();
    return !listener.failed ? Outcome.PASSED : blown ? Outcome.OUT_OF_TIME : Outcome.FAILED;
  }
}
