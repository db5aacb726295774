package dev.muster.cli.join;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.muster.cli.Invocation;
import dev.muster.cli.Launched;
import dev.muster.cli.Main;
import dev.muster.conformance.real.Hosts;
import dev.muster.harness.worker.WorkerJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** {@code muster join} under a real {@code mpirun}, and on hosts made of network namespaces. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "the host backend needs Linux")
class LaunchersTest {
  private static final List<String> JOIN =
      concat(
          WorkerJvm.command(Main.class, List.of("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")),
          List.of("join", "--json", "--backend", "host"));

  @TempDir Path folder;

  @Test
  void anAllReduceIsRightUnderMpirun() throws Exception {
    Invocation ended = run(concat(mpirun("lo", "-n", "4"), JOIN));
    assertThat(ended.status()).as(ended.err()).isZero();
    assertThat(each(ended, "rank")).containsExactlyInAnyOrder("0", "1", "2", "3");
    assertThat(each(ended, "network")).containsOnly("null");
  }

  @Test
  void aProcessThatNeverJoinsIsATimeOut() throws Exception {
    Invocation ended =
        run(
            concat(
                concat(mpirun("lo", "-n", "1"), JOIN),
                List.of("--timeout", "500ms", ":", "-n", "1", "sleep", "100")));
    assertThat(ended.status()).isEqualTo(1);
    assertThat(each(ended, "code")).containsExactly("\"TIMEOUT\"");
  }

  @Test
  void mpirunSpansHostsWithNoFlags() throws Exception {
    try (Hosts hosts = twoHosts()) {
      String slots = Hosts.address(0) + ":2," + Hosts.address(1) + ":2";
      List<String> mpirun =
          mpirun("eth0", "--mca", "plm_rsh_agent", agent(hosts), "-H", slots, "-n", "4");
      Invocation ended = run(hosts.around(0, concat(mpirun, JOIN)));
      assertThat(ended.status()).as(ended.err()).isZero();
      assertThat(each(ended, "network")).hasSize(4).containsOnly("\"Socket\"");
    }
  }

  @Test
  void mpichsRanksAreNotTakenForWhatStartedMpirun() throws Exception {
    List<String> outer =
        List.of("env", "SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1", "RANK=0", "WORLD_SIZE=1");
    Invocation ended = run(concat(concat(outer, mpich("-n", "3")), JOIN));
    assertThat(ended.status()).as(ended.err()).isZero();
    assertThat(each(ended, "rank")).containsExactlyInAnyOrder("0", "1", "2");
    assertThat(each(ended, "size")).containsOnly("3");
  }

  @Test
  void mpichSpansHostsWithNoFlags() throws Exception {
    try (Hosts hosts = twoHosts()) {
      String slots = Hosts.address(0) + "," + Hosts.address(1);
      List<String> mpirun =
          mpich(
              "-launcher",
              "rsh",
              "-launcher-exec",
              agent(hosts),
              "-iface",
              "eth0",
              "-hosts",
              slots);
      Invocation ended = run(hosts.around(0, concat(concat(mpirun, List.of("-n", "2")), JOIN)));
      assertThat(ended.status()).as(ended.err()).isZero();
      assertThat(each(ended, "network")).hasSize(2).containsOnly("\"Socket\"");
    }
  }

  @Test
  void aWrapperThatClosesThePmiSocketIsNamed() throws Exception {
    List<String> wrapper = List.of("bash", "-c", "exec {PMI_FD}>&-; exec \"$@\"", "wrapper");
    Invocation ended = run(concat(concat(mpich("-n", "1"), wrapper), JOIN));
    assertThat(each(ended, "message")).singleElement().asString().contains("PMI_FD names");
  }

  @Test
  void underSlurmsVariablesACutLinkFailsEveryRank() throws Exception {
    String id = Invocation.muster("id").out();
    List<Launched> ranks = new ArrayList<>();
    try (Hosts hosts = twoHosts()) {
      for (int rank = 0; rank < 4; rank++) {
        Map<String, String> variables =
            Map.of(
                "SLURM_PROCID",
                "" + rank,
                "SLURM_NTASKS",
                "4",
                "SLURM_NODELIST",
                "10.0.0.[1-2]",
                "MUSTER_ID",
                id);
        List<String> command = concat(JOIN, List.of("--seconds", "100", "--timeout", "16s"));
        ranks.add(Launched.start(folder, variables, hosts.around(rank / 2, command)));
      }
      for (Launched rank : ranks) {
        rank.awaitLine("joined", 1);
      }
      hosts.cut(1);
      for (int rank = 0; rank < 4; rank++) {
        JsonObject said = ranks.get(rank).finish().json();
        assertThat(said.get("code").getAsString()).isEqualTo("TIMEOUT");
        assertThat(said.get("culprit").getAsInt() / 2).as(said.toString()).isNotEqualTo(rank / 2);
      }
    } finally {
      ranks.forEach(Launched::close);
    }
  }

  private static Hosts twoHosts() throws IOException {
    Optional<String> refusal = Hosts.refusal();
    assumeTrue(refusal.isEmpty(), refusal.orElse(""));
    return Hosts.make(2);
  }

  private static List<String> mpirun(String device, String... flags) {
    return concat(
        List.of(
            program("mpirun.openmpi", "openmpi-bin"),
            "--allow-run-as-root",
            "--oversubscribe",
            "--bind-to",
            "none",
            "--mca",
            "oob_tcp_if_include",
            device),
        List.of(flags));
  }

  private static List<String> mpich(String... flags) {
    return concat(List.of(program("mpirun.mpich", "mpich")), List.of(flags));
  }

  private static String program(String name, String debianPackage) {
    assumeTrue(
        Stream.of(System.getenv("PATH").split(":", -1))
            .anyMatch(bin -> Files.exists(Path.of(bin, name))),
        "needs " + name + ", as in Debian's " + debianPackage);
    return name;
  }

  /** In place of ssh. The hosts share a user namespace, which mpirun is in already. */
  private String agent(Hosts hosts) throws IOException {
    Path agent = folder.resolve("agent");
    String enter = String.join(" ", hosts.around(1, List.of("sh", "-c", "\"$*\"")));
    Files.writeString(agent, "#!/bin/sh\nshift\nexec " + enter.replace("--user ", "") + "\n");
    assertThat(agent.toFile().setExecutable(true)).isTrue();
    return agent.toString();
  }

  private Invocation run(List<String> command) throws IOException, InterruptedException {
    try (Launched launched = Launched.start(folder, Map.of(), command)) {
      return launched.finish();
    }
  }

  private static List<String> each(Invocation ended, String key) {
    return ended
        .out()
        .lines()
        .filter(line -> line.startsWith("{"))
        .map(line -> JsonParser.parseString(line).getAsJsonObject().get(key).toString())
        .toList();
  }

  private static List<String> concat(List<String> first, List<String> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }
}
