package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.harness.worker.WorkerJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A process with its output in files. Closing kills it. */
public record Launched(Process process, Path out, Path err) implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  /** Starts the command in a JVM of its own. */
  public static Launched muster(Path folder, Map<String, String> variables, String... args)
      throws IOException {
    List<String> command = WorkerJvm.command(Main.class, List.of("-XX:TieredStopAtLevel=1"));
    return start(folder, variables, Stream.concat(command.stream(), Stream.of(args)).toList());
  }

  /** Starts any program. */
  public static Launched start(Path folder, Map<String, String> variables, List<String> command)
      throws IOException {
    Path out = Files.createTempFile(folder, "out", "");
    Path err = Files.createTempFile(folder, "err", "");
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectOutput(out.toFile()).redirectError(err.toFile());
    builder.environment().putAll(variables);
    return new Launched(builder.start(), out, err);
  }

  /** Waits until standard error has this line so many times. */
  public void awaitLine(String line, int times) throws IOException, InterruptedException {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (process.isAlive() && System.nanoTime() < deadline && count(line) < times) {
      Thread.sleep(10);
    }
    assertThat(count(line)).as(Files.readString(err)).isGreaterThanOrEqualTo(times);
  }

  /** Waits for the end. */
  public Invocation finish() throws IOException, InterruptedException {
    assertThat(process.waitFor(PATIENCE)).as("ended in time").isTrue();
    return new Invocation(process.exitValue(), Files.readString(out), Files.readString(err));
  }

  @Override
  public void close() {
    process.destroyForcibly();
  }

  private int count(String line) throws IOException {
    return Collections.frequency(Files.readAllLines(err), line);
  }
}
