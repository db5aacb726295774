package dev.muster.mutation;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.pitest.classinfo.ClassByteArraySource;
import org.pitest.help.PitHelpError;
import org.pitest.testapi.Configuration;
import org.pitest.testapi.Description;
import org.pitest.testapi.NullExecutionListener;
import org.pitest.testapi.TestGroupConfig;
import org.pitest.testapi.TestPluginFactory;
import org.pitest.testapi.TestSuiteFinder;
import org.pitest.testapi.TestUnit;
import org.pitest.testapi.TestUnitExecutionListener;
import org.pitest.testapi.TestUnitFinder;

/**
 * Finds JUnit's tests for PIT. The usual plugin finds them by running them all, in every JVM that
 * PIT starts. This one does so once, and keeps a {@link Catalogue}.
 */
public final class JUnitTests implements TestPluginFactory, Configuration {
  @Override
  public Configuration createTestFrameworkConfiguration(
      TestGroupConfig groups,
      ClassByteArraySource source,
      Collection<String> excludedRunners,
      Collection<String> includedMethods) {
    return this;
  }

  @Override
  public TestUnitFinder testUnitFinder() {
    Launcher launcher = LauncherFactory.create();
    return (type, coverage) ->
        (coverage instanceof NullExecutionListener ? recall(type) : run(launcher, type, coverage))
            .stream().<TestUnit>map(entry -> new Case(launcher, entry)).toList();
  }

  private static List<Catalogue.Entry> recall(Class<?> type) {
    return Catalogue.read().stream().filter(e -> e.testClass().equals(type.getName())).toList();
  }

  private static List<Catalogue.Entry> run(
      Launcher launcher, Class<?> type, TestUnitExecutionListener coverage) {
    List<Catalogue.Entry> found = new ArrayList<>();
    if (type.getEnclosingClass() != null) {
      return found;
    }
    launcher.execute(
        LauncherDiscoveryRequestBuilder.request()
            .selectors(DiscoverySelectors.selectClass(type))
            .build(),
        new TestExecutionListener() {
          private long start;

          @Override
          public void executionStarted(TestIdentifier test) {
            if (test.isTest()) {
              coverage.executionStarted(new Description(test.getUniqueId(), type));
              start = Fuse.usedMillis();
            }
          }

          @Override
          public void executionFinished(TestIdentifier test, TestExecutionResult result) {
            boolean failed = result.getStatus() == TestExecutionResult.Status.FAILED;
            if (test.isTest() || failed) {
              long millis = Math.max(0, Fuse.usedMillis() - start);
              var entry = new Catalogue.Entry(type.getName(), test.getUniqueId(), millis);
              Catalogue.add(entry);
              found.add(entry);
              coverage.executionFinished(
                  entry.description(), !failed, failed ? result.getThrowable().orElse(null) : null);
            }
          }
        });
    return found;
  }

  @Override
  public TestSuiteFinder testSuiteFinder() {
    return _ -> List.of();
  }

  @Override
  public Optional<PitHelpError> verifyEnvironment() {
    return Optional.empty();
  }

  @Override
  public String name() {
    return "junit5";
  }

  @Override
  public String description() {
    return "JUnit tests, found once";
  }
}
