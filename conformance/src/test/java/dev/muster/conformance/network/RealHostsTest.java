package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.conformance.network.HostsRank.Case;
import dev.muster.conformance.real.Hosts;
import dev.muster.cuda.HostBackend;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Late, paused, slow and cut-off ranks in real time, on hosts that are network namespaces. */
@EnabledIfSystemProperty(
    named = "muster.hosts",
    matches = "true",
    disabledReason = "takes minutes; ci/hosts-test runs it")
@Timeout(240)
class RealHostsTest {
  @TempDir Path folder;
  private final List<Process> ranks = new ArrayList<>();
  private Hosts hosts;

  @BeforeEach
  void makeHosts() throws IOException {
    hosts = Hosts.make(3);
  }

  @AfterEach
  void endAll() {
    ranks.forEach(Process::destroyForcibly);
    hosts.close();
  }

  @Test
  void aRankThatIsMinutesLateIsNamedInAWarningAndEndsNothing() throws Exception {
    start(Case.LATE, 0, 0, 1);
    assertThat(succeeded().getFirst())
        .contains("still waiting after 30 s", "rank 1 did not get that far");
  }

  @ParameterizedTest
  @CsvSource({"2, 0", "0 1 2, 15"})
  void aPauseEndsNothing(String paused, int timeout) throws Exception {
    start(Case.STEADY, timeout, 0, 1, 2);
    String pids =
        Stream.of(paused.split(" ", -1))
            .map(rank -> String.valueOf(ranks.get(Integer.parseInt(rank)).pid()))
            .collect(Collectors.joining(" "));
    on(0, "kill -STOP " + pids + " && sleep 40");
    assertThat(outputs()).noneMatch(output -> output.contains(HostsRank.DONE));
    on(0, "kill -CONT " + pids);
    succeeded();
  }

  @Test
  void aSlowLinkFailsNoRankThatWaitsForThoseOnIt() throws Exception {
    on(0, "tc qdisc add dev eth0 root tbf rate 8mbit burst 32kb latency 200ms");
    start(Case.LARGE_SEND, 20, 0, 1, 0, 1);
    long start = System.nanoTime();
    succeeded();
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(25));
  }

  @Test
  void aFirstSendNeedsNoRankZero() throws Exception {
    start(Case.FIRST_SEND, 20, 0, 1, 2);
    succeeded();
  }

  @Test
  void aStallInAMeshLeadsToTheJobsOwnRank() throws Exception {
    start(Case.MESH, 20, 0, 0, 0, 1, 1, 1, 2, 2);
    List<String> outputs = ended();
    for (int rank : List.of(0, 1, 2, 3, 4, 5, 7)) {
      assertThat(outputs.get(rank)).contains("TIMEOUT", "communicator world/", "rank 6 of the job");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "MISMATCH, RANK_MISMATCH.*all-reduce on rank 0.*broadcast on rank",
    "CYCLE, TIMEOUT.*in a cycle.*rank 2 waits in receive of 7 INT8 from rank 0",
    "ABORT, the disk is full"
  })
  void theFirstLineNamesTheCause(Case which, String cause) throws Exception {
    start(which, 15, 0, 1, 2);
    assertThat(ended()).allSatisfy(output -> assertThat(output).containsPattern(cause));
  }

  @Test
  void ofTwoHostsThatStillReachTheRootOneIsNamedAndDropped() throws Exception {
    start(Case.SHRINK, 0, 0, 1, 2);
    String nowhere = " lladdr 02:00:00:00:00:01 dev eth0 nud permanent";
    on(1, "sleep 2 && ip neigh replace " + Hosts.address(2) + nowhere);
    on(2, "ip neigh replace " + Hosts.address(1) + nowhere);
    List<String> outputs = ended();
    assertThat(outputs).allMatch(output -> output.contains("cannot be reached"));
    assertThat(outputs).filteredOn(output -> output.contains("went on with 2")).hasSize(2);
    assertThat(outputs).filteredOn(output -> output.contains("went on")).hasSize(2);
  }

  @Test
  void ofTwoRanksThatLoseTheirLinkOnlyTheLowerGoesOn() throws Exception {
    start(Case.SHRINK, 0, 0, 1);
    hosts.cut(1);
    List<String> outputs = ended();
    assertThat(outputs.getFirst()).contains("went on with 1");
    assertThat(outputs.getLast()).doesNotContain("went on");
  }

  /** Starts a rank on each of these hosts, and waits until all have joined. */
  private void start(Case which, int timeout, int... hostOfRank) throws Exception {
    String id;
    try (Backend backend = HostBackend.open()) {
      id = backend.newId().text();
    }
    for (int host : hostOfRank) {
      List<String> command =
          Stream.of(
                  Path.of(System.getProperty("java.home"), "bin", "java"),
                  "--enable-native-access=ALL-UNNAMED",
                  "-XX:TieredStopAtLevel=1",
                  "-cp",
                  System.getProperty("java.class.path"),
                  HostsRank.class.getName(),
                  which,
                  id,
                  ranks.size(),
                  hostOfRank.length,
                  timeout)
              .map(String::valueOf)
              .toList();
      ranks.add(
          new ProcessBuilder(hosts.around(host, command))
              .redirectErrorStream(true)
              .redirectOutput(folder.resolve("rank " + ranks.size()).toFile())
              .start());
    }
    while (ranks.stream().allMatch(Process::isAlive)
        && !outputs().stream().allMatch(output -> output.contains(HostsRank.JOINED))) {
      Thread.sleep(20);
    }
  }

  private void on(int host, String script) throws Exception {
    List<String> command = List.of("sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; " + script);
    assertThat(new ProcessBuilder(hosts.around(host, command)).start().waitFor())
        .as(script)
        .isZero();
  }

  private List<String> succeeded() throws Exception {
    List<String> outputs = ended();
    assertThat(outputs).allMatch(output -> output.endsWith(HostsRank.DONE + "\n"));
    return outputs;
  }

  private List<String> ended() throws Exception {
    for (Process rank : ranks) {
      assertThat(rank.waitFor()).as("%s", outputs()).isZero();
    }
    return outputs();
  }

  private List<String> outputs() throws IOException {
    List<String> outputs = new ArrayList<>();
    for (int rank = 0; rank < ranks.size(); rank++) {
      outputs.add(Files.readString(folder.resolve("rank " + rank)));
    }
    return outputs;
  }
}
