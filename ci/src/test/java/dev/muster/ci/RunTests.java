package dev.muster.ci;

import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs one test class without Maven, which is too slow in an emulated guest. A skip fails. */
final class RunTests {
  private RunTests() {}

  public static void main(String[] arguments) {
    SummaryGeneratingListener listener = new SummaryGeneratingListener();
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectClass(arguments[0]))
                .build(),
            listener);
    TestExecutionSummary summary = listener.getSummary();
    summary.printFailuresTo(new PrintWriter(System.out, true, StandardCharsets.UTF_8));
    long passed = summary.getTestsSucceededCount();
    System.out.println(passed + " of " + summary.getTestsFoundCount() + " tests passed");
    System.exit(
        passed > 0 && passed == summary.getTestsFoundCount() && summary.getTotalFailureCount() == 0
            ? 0
            : 1);
  }
}
