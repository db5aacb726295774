package dev.muster.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The other tests run on the class path, where a missing requires or export does not show. */
class ModulePathTest {
  private static final List<String> ONE_CLASS_OF_EACH_MODULE =
      List.of(
          "dev.muster.Backend",
          "dev.muster.grid.Grid",
          "dev.muster.sim.Simulation",
          "dev.muster.harness.Scenario",
          "com.google.gson.Gson",
          "org.apache.commons.io.IOUtils",
          "com.google.common.jimfs.Jimfs",
          "com.google.common.base.Joiner",
          "com.google.common.util.concurrent.internal.InternalFutures");

  private static final String PROGRAM =
      """
      import dev.muster.*;
      import dev.muster.grid.*;
      import dev.muster.harness.*;

      void main() {
        WindowOptions named = WindowOptions.defaults().kind(Window.Kind.POSIX);
        Run run = Scenario.of(rank -> {
          try (Communicator comm = rank.join();
              Grid grid = Grid.of(comm, rank.platform(), Extents.of(2))) {
            grid.communicator().node().createWindow(4096, named).close();
          }
        }).run();
        RunAssert.assertThatRun(run).keptEveryPromise().succeeded();
        IO.print("done");
      }
      """;

  @Test
  @Timeout(120)
  void theHarnessRunsAsModulesWithNoNativeAccess(@TempDir Path folder) throws Exception {
    List<String> modules = new ArrayList<>();
    for (String name : ONE_CLASS_OF_EACH_MODULE) {
      var source = Class.forName(name).getProtectionDomain().getCodeSource();
      modules.add(Path.of(source.getLocation().toURI()).toString());
    }

    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--illegal-native-access=deny",
                "--add-modules=dev.muster.harness",
                "--module-path=" + String.join(File.pathSeparator, modules),
                Files.writeString(folder.resolve("Job.java"), PROGRAM).toString())
            .redirectErrorStream(true)
            .start();

    assertThat(new String(process.getInputStream().readAllBytes(), UTF_8)).endsWith("done");
    assertThat(process.waitFor()).isZero();
  }
}
