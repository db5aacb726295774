package dev.muster.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.UniqueId;
import dev.muster.core.Backends;
import dev.muster.cuda.CudaBackend;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds the manual to the product. */
class ManualTest {
  private static final Path ROOT = Path.of("..");

  @ParameterizedTest
  @Timeout(120)
  @ValueSource(
      strings = {
        "--enable-native-access=ALL-UNNAMED --class-path",
        "--enable-native-access=dev.muster.cuda --add-modules=dev.muster.cuda --module-path"
      })
  void theReadmesProgramRunsWithNoThirdPartyJar(String flags, @TempDir Path folder)
      throws Exception {
    Matcher sample =
        Pattern.compile("(?s)```java\n(.*?)```")
            .matcher(Files.readString(ROOT.resolve("README.md")));
    assertThat(sample.find()).isTrue();
    List<String> libraries = new ArrayList<>();
    for (Class<?> member : List.of(Backend.class, Backends.class, CudaBackend.class)) {
      libraries.add(
          Path.of(member.getProtectionDomain().getCodeSource().getLocation().toURI()).toString());
    }
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of(flags.split(" ", -1)));
    command.add(String.join(File.pathSeparator, libraries));
    command.add(Files.writeString(folder.resolve("Sum.java"), sample.group(1)).toString());
    command.add("host");
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().put("MUSTER_RANK", "0");
    builder.environment().put("MUSTER_RANKS", "1");
    builder
        .environment()
        .put("MUSTER_ID", UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]).text());

    Process process = builder.start();

    assertThat(new String(process.getInputStream().readAllBytes(), UTF_8))
        .endsWith("sum: 1.0\n")
        .doesNotContain("WARNING");
    assertThat(process.waitFor()).isZero();
  }

  @Test
  void everyLinkLeadsSomewhere() throws Exception {
    List<Path> pages =
        new ArrayList<>(
            Stream.of(
                    "README.md",
                    "CONTRIBUTING.md",
                    "spec/RULES.md",
                    "bench/README.md",
                    "examples/README.md")
                .map(ROOT::resolve)
                .toList());
    try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
      docs.filter(page -> page.toString().endsWith(".md")).forEach(pages::add);
    }
    List<Path> targets = new ArrayList<>();
    for (Path page : pages) {
      Pattern.compile("]\\(([^)#:\\s]+)[)#]")
          .matcher(Files.readString(page))
          .results()
          .forEach(link -> targets.add(page.resolveSibling(link.group(1))));
    }
    assertThat(targets).isNotEmpty().allSatisfy(target -> assertThat(target).exists());
  }
}
