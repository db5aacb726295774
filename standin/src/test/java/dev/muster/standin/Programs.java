package dev.muster.standin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.standin.run.Libraries;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Builds the programs in src/test/programs. A test that needs a missing tool is skipped. */
public final class Programs {
  static final Path SOURCES = Path.of("src/test/programs").toAbsolutePath();

  static final Path BUILT = Path.of("target/programs").toAbsolutePath();
  private static final Path CACHE =
      Path.of(
          System.getenv().getOrDefault("XDG_CACHE_HOME", System.getenv("HOME") + "/.cache"),
          "muster");
  private static final Set<String> DONE = new HashSet<>();

  private Programs() {}

  /** A C program that uses NVIDIA's headers, on a DGX H100. */
  static Program c(String name, String... arguments) {
    String libraries = Libraries.folder().toString();
    return built(
        name,
        List.of(
            "cc",
            "-g",
            "-Wall",
            "-Werror",
            "-I" + headers(),
            SOURCES.resolve(name + ".c").toString(),
            "-L" + libraries,
            "-lcuda",
            "-lcudart",
            "-pthread"),
        arguments);
  }

  /** The program that a command writes, when it is given {@code -o}. */
  static synchronized Program built(String name, List<String> command, String... arguments) {
    String file = BUILT.resolve(name).toString();
    if (!DONE.contains(name)) {
      BUILT.toFile().mkdirs();
      assertThat(run(Stream.concat(command.stream(), Stream.of("-o", file)).toList(), ""))
          .startsWith("0\n");
      DONE.add(name);
    }
    return Program.of(Stream.concat(Stream.of(file), Stream.of(arguments)).toList())
        .topology("dgx-h100")
        .timeout(Duration.ofMinutes(2));
  }

  /** A tool's exit status on a line, and then its output. */
  public static String run(List<String> command, String input) {
    Process process;
    try {
      process = new ProcessBuilder(command).redirectErrorStream(true).start();
    } catch (IOException _) {
      return abort(command.getFirst() + " is not installed");
    }
    try {
      try (var in = process.outputWriter()) {
        in.write(input);
      }
      String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      return process.onExit().join().exitValue() + "\n" + output;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The folder of CUDA 13's headers. */
  public static Path headers() {
    return Stream.of("x86_64-linux", "sbsa-linux")
        .map(target -> CACHE.resolve("headers/targets/" + target + "/include"))
        .filter(folder -> Files.exists(folder.resolve("crt")))
        .findFirst()
        .orElseGet(() -> abort("NVIDIA's headers are not installed: run ci/install-headers"));
  }

  /** A file of someone else's program. */
  public static Path client(String path) {
    assumeTrue(
        Files.exists(CACHE.resolve("clients/complete")), "run ci/install-clients, on x86-64");
    return CACHE.resolve("clients").resolve(path);
  }

  /**
   * A frame's place, such as {@code driver.c:12}, for the one line of a source that has this text.
   */
  static String lineOf(Path source, String text) throws IOException {
    List<String> lines = Files.readAllLines(SOURCES.resolve(source));
    List<Integer> found =
        IntStream.range(0, lines.size()).filter(i -> lines.get(i).contains(text)).boxed().toList();
    assertThat(found).hasSize(1);
    return "(" + source.getFileName() + ":" + (found.getFirst() + 1) + ")";
  }
}
