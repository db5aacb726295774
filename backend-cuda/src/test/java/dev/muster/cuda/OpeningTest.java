package dev.muster.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Backend;
import dev.muster.Options;
import dev.muster.cuda.ffi.Library;
import dev.muster.platform.CudaError;
import dev.muster.platform.NvmlError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** What a user sees where something that the backend needs is missing. */
@EnabledOnOs(OS.LINUX)
class OpeningTest {
  @TempDir Path folder;

  @Test
  void theHostPlatformHasNoDriverAndNoNvml() {
    Platform host = HostBackend.platform();
    LinuxTest.failsWith(CudaError.SHARED_OBJECT_INIT_FAILED, host.driver()::load);
    LinuxTest.failsWith(CudaError.SHARED_OBJECT_INIT_FAILED, host.deviceMemory()::freeBytes);
    LinuxTest.failsWith(NvmlError.LIBRARY_NOT_FOUND, host.nvml()::init);
  }

  @Test
  void theHostBackendRefusesAGpuWithoutSpoilingTheDriversOneStart() {
    try (Backend host = HostBackend.open()) {
      for (Runnable ask :
          List.<Runnable>of(
              () -> host.join(host.newId(), 0, 1, Options.defaults().device(0)),
              () -> host.initAll(1, Options.defaults().cpu(false)),
              () -> host.initAll(List.of(0), Options.defaults()))) {
        assertThatThrownBy(ask::run)
            .hasMessageContainingAll("SYSTEM_ERROR", "open the CUDA backend");
      }
    }
  }

  @Test
  void aLibraryThatWillNotLoadIsReportedInTheLoadersWords() throws Exception {
    Path text = Files.writeString(folder.resolve("libtext.so"), "not a library ".repeat(100));
    Platform platform =
        new RealPlatform(new Library.File(text.toString()), new Library.File(folder + "/none.so"));
    assertThatThrownBy(() -> platform.driver().init(0))
        .hasMessageContainingAll("cuInit", "SHARED_OBJECT_INIT_FAILED", text + ": ");
    assertThatThrownBy(platform.nvml()::init)
        .hasMessageContainingAll("LIBRARY_NOT_FOUND", folder + "/none.so: ");
  }

  @Test
  void aPropertyNamesTheDriverAheadOfAVariable() throws Exception {
    String output =
        jvm("load", "--enable-native-access=ALL-UNNAMED", "-Dmuster.libcuda=/by/property");
    assertThat(output).contains("/by/property: ", "/nvml/by/variable: ").doesNotContain("WARNING");
  }

  @Test
  void deniedNativeAccessNamesTheFlag() throws Exception {
    assertThat(jvm("load", "--illegal-native-access=deny"))
        .contains("MusterException: SYSTEM_ERROR", "--enable-native-access=ALL-UNNAMED");
  }

  @Test
  void abortEndsTheProcessBySignal() throws Exception {
    assertThat(jvm("abort", "--enable-native-access=ALL-UNNAMED")).endsWith("status 134");
  }

  private String jvm(String action, String... flags) throws Exception {
    List<String> command = new ArrayList<>(List.of("sh", "-c", "ulimit -c 0; exec \"$@\"", "sh"));
    command.add(System.getProperty("java.home") + "/bin/java");
    command.addAll(List.of(flags));
    command.addAll(
        List.of("-cp", System.getProperty("java.class.path"), Child.class.getName(), action));
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().put("MUSTER_LIBCUDA", "/cuda/by/variable");
    builder.environment().put("MUSTER_LIBNVML", "/nvml/by/variable");
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    return output + "status " + process.waitFor();
  }

  static final class Child {
    private Child() {}

    public static void main(String[] arguments) {
      Platform platform = CudaBackend.platform();
      if (arguments[0].equals("abort")) {
        platform.self().abort();
      }
      for (Runnable load : List.<Runnable>of(platform.driver()::load, platform.nvml()::init)) {
        try {
          load.run();
        } catch (PlatformException e) {
          System.out.println(e.getMessage());
        }
      }
    }
  }
}
