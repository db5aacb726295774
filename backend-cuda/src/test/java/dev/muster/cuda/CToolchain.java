package dev.muster.cuda;

import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The C compiler and NVIDIA's headers. A test that needs one that is missing is skipped. */
final class CToolchain {
  record Outcome(int status, String output) {}

  private CToolchain() {}

  /** The compiler's flag for the folder that holds a header. */
  static String include(String header) {
    String cache = System.getenv("XDG_CACHE_HOME");
    String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
    Path installed = Path.of(cache != null ? cache : home + "/.cache", "muster/headers/targets");
    return Stream.of(
            installed.resolve("x86_64-linux/include"),
            installed.resolve("sbsa-linux/include"),
            Path.of(System.getenv().getOrDefault("CUDA_HOME", "/usr/local/cuda"), "include"),
            Path.of("/usr/include"))
        .filter(folder -> Files.exists(folder.resolve(header)))
        .map(folder -> "-I" + folder)
        .findFirst()
        .orElseGet(() -> abort(header + " is not installed: run ci/install-headers"));
  }

  static Outcome compile(String compiler, String source, String... flags)
      throws IOException, InterruptedException {
    assumeTrue(
        Stream.of(System.getenv("PATH").split(":", -1))
            .anyMatch(folder -> Files.isExecutable(Path.of(folder, compiler))),
        compiler + " is not installed");
    List<String> command =
        new ArrayList<>(List.of(compiler, "-x", compiler.endsWith("++") ? "c++" : "c", "-"));
    command.addAll(List.of(flags));
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    try (var input = process.outputWriter()) {
      input.write(source);
    }
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    return new Outcome(process.waitFor(), output);
  }
}
