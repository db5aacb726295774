package dev.muster.harness.junit;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectMethod;

import dev.muster.Communicator;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Result;
import dev.muster.harness.Rank;
import dev.muster.harness.Scenario;
import dev.muster.harness.jobs.StandardJob;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

class SimulatedTest {
  @Disabled("These fail on purpose, and are run by the tests beside them")
  static class Failing {
    @Simulated(ranks = 4, faults = Faults.EVERY_CALL)
    void leaks(Rank rank) {
      int socket = rank.platform().sockets().create();
      rank.platform().storage().readText("/etc/settings");
      rank.platform().descriptors().close(socket);
    }

    @Simulated(inject = "1:@typo=kill")
    void missesItsFault(Rank rank) {
      rank.point("ready");
    }

    @Simulated(with = "nothing")
    void lacksItsMethod(Rank rank) {}
  }

  /** The messages with which JUnit fails a method of {@link Failing}. */
  private static List<String> failuresOf(String method, String replay) {
    SummaryGeneratingListener listener = new SummaryGeneratingListener();
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(selectMethod(Failing.class, method, Rank.class))
                .configurationParameter("junit.jupiter.conditions.deactivate", "*DisabledCondition")
                .configurationParameter("muster.replay", replay)
                .build(),
            listener);
    assertThat(listener.getSummary().getTestsStartedCount()).isEqualTo(1);
    return listener.getSummary().getFailures().stream()
        .map(f -> f.getException().getMessage())
        .toList();
  }

  @Test
  void aFailureShowsItsStackAndALineThatReplaysIt() {
    String message = failuresOf("leaks", "").getFirst();
    Matcher line = Pattern.compile("replay = \"(.*)\"").matcher(message);

    assertThat(message).contains("leak: DESCRIPTOR", "Failing.leaks(SimulatedTest.java");
    assertThat(line.find()).isTrue();
    assertThat(line.group(1)).startsWith("--ranks 1 ");
    assertThat(failuresOf("leaks", line.group(1)))
        .singleElement()
        .asString()
        .contains("leak: DESCRIPTOR");
    assertThat(failuresOf("leaks", "--seed 1")).isEmpty();
  }

  @Test
  void aMistakeInTheAnnotationIsNamed() {
    assertThat(failuresOf("missesItsFault", "").getFirst())
        .contains("never reached [1:@typo:1=kill]");
    assertThat(failuresOf("lacksItsMethod", "").getFirst()).contains("Scenario nothing(Scenario)");
  }

  @Simulated(topology = "rtx4090-2", ranks = 2, ranksPerProcess = 2, runs = 5)
  void takesItsMachineAndJUnitsOwnParameters(TestInfo info, Rank rank) {
    assertThat(info.getDisplayName()).startsWith("takesItsMachine");
    try (Communicator comm = rank.join()) {
      assertThat(comm.links()).map(Link::kind).contains(LinkKind.ZERO_COPY_HOST);
    }
  }

  @Simulated(ranks = 3, inject = "1:@joined=kill", with = "survivorsBlameRankOne", runs = 5)
  void injectsFaultsAndChecksEachRun(Rank rank) {
    new StandardJob(64).run(rank);
  }

  Scenario survivorsBlameRankOne(Scenario scenario) {
    return scenario.check(
        run -> assertThatRun(run).failedWith(Result.REMOTE_ERROR, 0, 2).blamed(1));
  }
}
