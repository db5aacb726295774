package dev.muster.cli.run;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.muster.cli.Invocation;
import dev.muster.cli.Launched;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Style;
import dev.muster.cli.console.Units;
import dev.muster.cli.job.JobFlags;
import dev.muster.cli.job.JobScript;
import dev.muster.cli.job.JobSpec;
import dev.muster.cli.job.Simulations;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class SimulatedRunTest {
  @TempDir Path folder;

  @Test
  void byDefaultAllEightGpusJoin() {
    Invocation run = muster("run", "--json");
    JsonObject json = run.json();
    assertThat(run.status()).isZero();
    assertThat(json.keySet()).contains("ok", "ring", "ranks", "links", "leaks", "traceHash");
    assertThat(json.get("ring").toString()).isEqualTo("[0,1,2,3,4,5,6,7]");
    assertThat(json.getAsJsonArray("ranks").get(7).toString())
        .isEqualTo("{\"rank\":7,\"code\":\"SUCCESS\",\"culprit\":null,\"message\":\"\"}");
    assertThat(run.column("links", "kind")).hasSize(56).containsOnly("DIRECT_DEVICE");
    assertThat(json.getAsJsonArray("leaks")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "--ranks 2 --mode processes, IPC_DEVICE",
    "--ranks 2 --no-peer-access, ZERO_COPY_HOST",
    "--ranks 2 --env NCCL_P2P_DISABLE=1, ZERO_COPY_HOST",
    "--topology rtx4090-2, ZERO_COPY_HOST",
    "--topology rtx4090-2 --mode processes, SHARED_HOST",
    "--topology rtx4090-2 --devices 1_1, DIRECT_DEVICE",
    "--ranks 2 --cpu --mode processes, SHARED_HOST"
  })
  void c9EachKindOfLinkAppears(String flags, String kind) {
    Invocation run = muster(("run --json " + flags.replace("1_1", "1,1")).split(" ", -1));
    assertThat(run.status()).as(run.out()).isZero();
    assertThat(run.column("links", "kind")).containsExactly(kind, kind);
  }

  @Test
  void c7TheRingFollowsTheDevices() {
    assertThat(muster("run", "--json", "--devices", "2,0,1").json().get("ring").toString())
        .isEqualTo("[1,2,0]");
  }

  @ParameterizedTest
  @CsvSource({"on,true", "off,false"})
  void theCuMemSwitchReachesTheLinks(String setting, String used) {
    Invocation run =
        muster("run", "--json", "--ranks", "2", "--mode", "processes", "--cumem", setting);
    assertThat(run.column("links", "cuMem")).containsExactly(used, used);
  }

  @Test
  void aPersonSeesRingLinksReasonsPhasesAndAudit() {
    String reason =
        muster("run", "--json", "--topology", "dgx1-v100").column("links", "reason").stream()
            .filter(text -> !text.isEmpty())
            .findFirst()
            .orElseThrow();
    assertThat(muster("run", "--topology", "dgx1-v100").out())
        .contains(
            "0 > 3 > 2 > 1 > 5 > 6 > 7 > 4   (ring-direct)",
            "direct device: 16 pairs",
            "zero-copy host: 12 pairs",
            reason)
        .contains("rendezvous", "no leak", "OK")
        .doesNotContain("\033");
  }

  @Test
  void aFaultFailsTheJobWithOneStory() {
    Invocation run =
        muster("run", "--json", "--ranks", "3", "--fault", "1:cuStreamCreate=OUT_OF_MEMORY");
    assertThat(run.status()).isEqualTo(1);
    assertThat(run.json().get("ok").getAsBoolean()).isFalse();
    assertThat(run.column("ranks", "code").get(0)).isEqualTo("REMOTE_ERROR");
    assertThat(run.column("ranks", "culprit")).containsExactly("1", "1", "1");
    assertThat(run.json().getAsJsonArray("breaches")).isEmpty();
  }

  @Test
  void aMissingDriverIsToldOnceAndBreaksNoPromise() {
    Invocation run = muster("run", "--topology", "no-gpu");
    assertThat(run.status()).isEqualTo(1);
    assertThat(run.out()).containsOnlyOnce("SYSTEM_ERROR").contains("no leak");
  }

  @Test
  void theBenchmarkRunsOnTheSimulatorToo() {
    Invocation bench = muster("bench", "--json", "--ranks", "2", "--bytes", "1K");
    assertThat(bench.column("results", "name"))
        .contains("firstBringUp", "deviceMemory", "allReduce");
    assertThat(bench.column("results", "value")).noneMatch(value -> Double.parseDouble(value) <= 0);
  }

  @Test
  void aFaultThatIsNeverReachedIsPointedOut() {
    Invocation run = muster("run", "--ranks", "1", "--fault", "0:mmap:9999=ENOMEM");
    assertThat(run.status()).isZero();
    assertThat(run.err()).contains("0:mmap:9999=ENOMEM was never reached");

    Invocation sweep = muster("sweep", "--json", "--ranks", "1", "--fault", "0:@reduce=kill");
    assertThat(sweep.status()).isEqualTo(1);
    assertThat(sweep.json().get("ok").getAsBoolean()).isFalse();
    assertThat(sweep.json().toString())
        .contains("MISSED_FAULT", "never reached [0:@reduce:1=kill]");
  }

  @Test
  void aFaultThatCannotHappenIsAWrongCall() {
    Invocation run = muster("run", "--cpu", "--fault", "0:@joined=lose-gpu");
    assertThat(run.status()).isEqualTo(2);
    assertThat(run.err()).contains("only a rank on a simulated GPU can lose it");
  }

  @Test
  void aSweepTakesItsTimeOutFromTheVariable() {
    Invocation sweep =
        muster(
            "sweep",
            "--json",
            "--ranks",
            "1",
            "--env",
            "MUSTER_TIMEOUT=9s",
            "--fault",
            "0:@x=kill");
    assertThat(sweep.column("failures", "replay"))
        .singleElement()
        .asString()
        .contains("--timeout 9s");
  }

  @Test
  void roundsAndRestartsRun() {
    assertThat(muster("run", "--ranks", "2", "--rounds", "3").status()).isZero();
    assertThat(
            muster(
                    "run",
                    "--ranks",
                    "3",
                    "--mode",
                    "processes",
                    "--restart",
                    "--fault",
                    "1:@reducing=kill")
                .out())
        .contains("OK", "after 1 restart");
  }

  @Test
  void theTraceIsJson() throws IOException {
    Path trace = folder.resolve("a trace.json");
    assertThat(muster("run", "--ranks", "2", "--trace", trace.toString()).status()).isZero();
    assertThat(JsonParser.parseString(Files.readString(trace)).toString()).contains("cuInit");
  }

  @Test
  void oneSeedGivesOneHashInTwoJvms() throws Exception {
    String[] call = {"run", "--json", "--ranks", "4", "--mode", "mixed", "--seed", "7"};
    try (Launched other = Launched.muster(folder, Map.of(), call)) {
      JsonObject here = muster(call).json();
      assertThat(other.finish().json()).isEqualTo(here);
      call[call.length - 1] = "8";
      assertThat(muster(call).json().get("traceHash")).isNotEqualTo(here.get("traceHash"));
    }
  }

  @Test
  void aReplayLineGivesTheSameRun() {
    String[] given =
        ("--topology pcie-8 --devices 5,0,0 --mode mixed --bytes 1K --timeout 1500ms --cumem off"
                + " --ring fastest-links --buffer-size 64K --no-peer-access --env NCCL_CUMEM_HOST_ENABLE=0")
            .split(" ", -1);
    JobFlags flags = new JobFlags();
    new CommandLine(flags)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .registerConverter(Duration.class, new Units.Time())
        .parseArgs(given);
    PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
    JobSpec job = flags.resolve(new Console(nowhere, nowhere, Style.PLAIN), 4);
    JobScript script = JobScript.PLAIN;
    Trial trial = Trial.of(3, List.of(Fault.parse("2:@reducing=stall")));

    String line = flags.replay(job, script, trial).replaceFirst("^muster ", "") + " --json";
    assertThat(muster(line.split(" ", -1)).json().get("traceHash").getAsString())
        .isEqualTo(Simulations.of(flags, job, script).run(trial).traceHash());
  }

  @Test
  void aShortSweepIsClean() {
    Invocation sweep =
        muster(
            "sweep --json --ranks 2 --mode processes --stride 9 --second-faults 10 --explore 10"
                .split(" ", -1));
    JsonObject json = sweep.json();
    assertThat(json.keySet()).contains("ok", "points", "runs", "hangs", "leaks", "seconds");
    assertThat(json.getAsJsonArray("failures")).isEmpty();
    assertThat(json.get("runs").getAsLong()).isGreaterThan(json.get("points").getAsLong());
    assertThat(sweep.status()).isZero();
  }
}
