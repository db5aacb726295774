package dev.muster.cli.exec;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.muster.cli.Invocation;
import dev.muster.cli.Launched;
import dev.muster.cli.Main;
import dev.muster.harness.worker.WorkerJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@EnabledOnOs(OS.LINUX)
@Timeout(180)
class ExecCommandTest {
  @TempDir private static Path folder;
  private static String leak;

  @BeforeAll
  static void buildTheExampleAsTheReadmeDoes() {
    leak = folder.resolve("leak").toString();
    assertThat(
            muster("exec", "--", "cc", "-g", "../examples/leak.c", "-lcudart", "-o", leak).status())
        .isZero();
  }

  @Test
  void theStreamsAndTheLibraryPathStayTheProgramsAndTheSummaryGoesToStandardError()
      throws Exception {
    try (Launched exec =
        Launched.muster(
            folder,
            Map.of("LD_LIBRARY_PATH", "/theirs"),
            "exec",
            "sh",
            "-c",
            "cat; echo $LD_LIBRARY_PATH; exit 3")) {
      try (var in = exec.process().outputWriter()) {
        in.write("typed ");
      }
      Invocation ended = exec.finish();
      assertThat(ended.status()).isEqualTo(1);
      assertThat(ended.out()).startsWith("typed /").endsWith(":/theirs\n").hasLineCount(1);
      assertThat(ended.err()).contains("FAILED", "exit status 3");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "--nccl=muster, true, true",
    "--nccl=own, true, false",
    "--backend=cuda, false, true"
  })
  void theFlagsChooseWhatIsPreloaded(String flag, boolean simulated, boolean nccl)
      throws IOException {
    Path seen = folder.resolve("preloaded");
    Invocation run = muster("exec", flag, "--", "sh", "-c", "cat /proc/self/maps >" + seen);

    assertThat(run.status()).isZero();
    assertThat(Files.readString(seen).contains("libmuster-standin")).isEqualTo(simulated);
    assertThat(Files.readString(seen).contains("libnccl.so.2")).isEqualTo(nccl);
  }

  @Test
  void realGpusTakeNoFaults() {
    Invocation run = muster("exec", "--backend", "cuda", "--fault", "0:cuInit=kill", "--", "true");

    assertThat(run.status()).isEqualTo(2);
    assertThat(run.err()).contains("--fault needs the simulator");
  }

  @Test
  void memoryLeftAtExitIsListedAndIsNoFailure() throws IOException {
    Path report = folder.resolve("report.json");
    Path trace = folder.resolve("trace.json");
    Invocation run =
        muster(
            "exec",
            "--report",
            report.toString(),
            "--trace",
            trace.toString(),
            "--fault",
            "0:cudaFree:2=delay:1ms",
            "--fault",
            "0:cuMemAlloc:2=cudaErrorMemoryAllocation",
            "--",
            "sh",
            "-c",
            leak + " >/dev/null; true");
    assertThat(run.status()).isZero();
    assertThat(run.err())
        .contains(
            "device memory (1 GiB) from cudaMalloc at start (leak.c:",
            "0:cudaFree:2=delay:1ms did not strike");
    JsonObject json = JsonParser.parseString(Files.readString(report)).getAsJsonObject();
    assertThat(json.keySet())
        .contains("ok", "exits", "calls", "leaks", "breaches", "skippedKernels", "unsupported");
    assertThat(json.get("calls").getAsInt()).isEqualTo(2);
    assertThat(json.getAsJsonArray("leaks")).hasSize(1);
    assertThat(
            JsonParser.parseString(Files.readString(trace))
                .getAsJsonObject()
                .getAsJsonArray("traceEvents"))
        .hasSize(3);
  }

  @Test
  void aSweepReportsALeakAndItsLineRepeatsIt() throws Exception {
    Path xml = folder.resolve("sweep.xml");
    Invocation sweep =
        muster("sweep", "--json", "--junit-xml", xml.toString(), "--kinds", "error", "--", leak);
    assertThat(sweep.status()).isEqualTo(1);
    assertThat(sweep.json().keySet())
        .containsAll(
            muster("sweep", "--ranks", "0", "--json").json().keySet().stream()
                .filter(key -> !key.matches("code|culprit|message"))
                .toList())
        .contains("crashes");
    assertThat(Files.readString(xml)).contains("failures=\"1\"", "leak.c:");
    String replay = sweep.column("failures", "replay").getFirst();
    try (Launched again =
        Launched.muster(folder, Map.of(), replay.replaceFirst("muster ", "").split(" ", -1))) {
      assertThat(again.finish().err()).contains("device memory (1 GiB)");
    }
    assertThat(muster("sweep", "--kinds", "error", "--ignoring", "leak", "--", leak).out())
        .contains("OK", "no hang, no crash.");
  }

  @Test
  void nothingOutlivesAKilledExecAndAnotherRunsBesideIt() throws Exception {
    try (Launched exec =
        Launched.muster(
            folder,
            Map.of(),
            "exec",
            "--",
            "sh",
            "-c",
            "setsid sleep 600 & echo started >&2; wait")) {
      exec.awaitLine("started", 1);
      assertThat(muster("exec", "--", leak).status()).isZero();
      List<ProcessHandle> left =
          exec.process()
              .descendants()
              .filter(each -> !each.info().command().orElse("").endsWith("supervisor"))
              .toList();
      assertThat(left).hasSize(2);
      exec.process().destroyForcibly();
      left.forEach(each -> each.onExit().join());
    }
  }

  @Test
  void sigtermReachesTheProgramAndTheSummaryStillComes() throws Exception {
    try (Launched exec =
        Launched.muster(
            folder,
            Map.of(),
            "exec",
            "--",
            "sh",
            "-c",
            "trap 'echo bye; exit 0' TERM; echo started >&2; sleep 600 & wait")) {
      exec.awaitLine("started", 1);
      exec.process().toHandle().destroy();
      Invocation ended = exec.finish();
      assertThat(ended.out()).isEqualTo("bye\n");
      assertThat(ended.err()).contains("exit status 0");
    }
  }

  @Test
  void mustersOwnCudaBackendGetsRightSumsOnTwoGpus() throws Exception {
    List<String> command = new ArrayList<>(List.of("exec", "--topology", "dgx-h100", "--"));
    command.addAll(WorkerJvm.command(Main.class, List.of("-XX:TieredStopAtLevel=1")));
    command.addAll(List.of("run", "--backend", "cuda", "--ranks", "2", "--mode", "processes"));
    try (Launched exec = Launched.muster(folder, Map.of(), command.toArray(String[]::new))) {
      Invocation ended = exec.finish();
      assertThat(ended.out()).as(ended.err()).contains("right in every element");
      assertThat(ended.err()).doesNotContain("Skipped", "NOT_SUPPORTED", "race");
      assertThat(ended.status()).isZero();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          exec                                       | No program
          exec -- ./nothing                          | was not found
          exec -- ./pom.xml                          | not executable
          exec --ranks 0 -- true                     | from 1 to
          exec --timeout 0s -- true                  | above 0
          exec --topology dgx-nothing -- true        | dgx-a100
          exec --fault 0:cudaMaloc=kill -- true      | no call cudaMaloc
          exec --fault 0:cudaMalloc=ENOMEM -- true   | error of cudaMalloc
          exec --fault 0:cuInit=partition -- true    | lose-gpu
          exec --ranks 2 --fault 2=absent -- true    | not started
          exec --kernel k=Nothing -- true            | --class-path
          exec --report /no/such/report.json -- true | /no/such
          sweep -- ./nothing                         | was not found
          sweep --kinds stall -- true                | lose-gpu
          sweep --ignoring all -- true               | leak
          """)
  void aWrongCallGetsItsCauseAndStatus2(String call, String words) {
    Invocation typed = muster(call.split(" ", -1));
    assertThat(typed.status()).isEqualTo(2);
    assertThat(typed.err()).contains(words).doesNotContain("\tat ", "Exception");
  }
}
