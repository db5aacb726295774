package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.conformance.lab.Overlay;
import dev.muster.cuda.HostBackend;
import dev.muster.platform.Platform;
import dev.muster.platform.Self;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Builds {@code plugin.c}, and makes real platforms that are set to use it. */
final class CPlugin {
  private CPlugin() {}

  static Path build(Path folder, String... flags) throws IOException, InterruptedException {
    assumeTrue(
        Stream.of(System.getenv("PATH").split(":", -1))
            .anyMatch(each -> Files.isExecutable(Path.of(each, "gcc"))),
        "gcc is not installed");
    Path library = Files.createTempFile(folder, "libnccl-net-", ".so");
    List<String> command =
        new ArrayList<>(
            List.of("gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", library.toString()));
    command.addAll(List.of(flags));
    Process gcc = new ProcessBuilder(command).redirectErrorStream(true).start();
    try (InputStream source = CPlugin.class.getResourceAsStream("plugin.c");
        OutputStream input = gcc.getOutputStream()) {
      source.transferTo(input);
    }
    String output = new String(gcc.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(gcc.waitFor()).as(output).isZero();
    return library;
  }

  /** This machine as a new process with these variables alone would see it, logging to a list. */
  static Platform process(Map<String, String> variables, List<String> log) {
    Platform real = HostBackend.platform();
    Map<Object, Object> singletons = Collections.synchronizedMap(new HashMap<>());
    System.Logger logger =
        Overlay.of(
            System.Logger.class,
            real.self().logger(),
            Map.of("log", (_, given) -> log.add((String) given[1])));
    return Overlay.ofPart(
        real,
        Self.class,
        real.self(),
        Map.of(
            "environment", (_, given) -> Optional.ofNullable(variables.get((String) given[0])),
            "once",
                (_, given) ->
                    singletons.computeIfAbsent(given[0], _ -> ((Supplier<?>) given[1]).get()),
            "logger", (_, _) -> logger));
  }
}
