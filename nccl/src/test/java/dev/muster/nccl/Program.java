package dev.muster.nccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A process that finds the library by its library path alone, and has CPU ranks. */
final class Program {
  static final Path LIBRARY =
      Path.of(
              "target/classes/dev/muster/nccl/linux-" + System.getProperty("os.arch"),
              "libnccl.so.2")
          .toAbsolutePath();
  static final String JAVA_HOME = System.getProperty("java.home");

  private static final Map<String, Path> COMPILED = new HashMap<>();

  record Outcome(int status, String out, String err) {
    /** The standard output of a run that must have ended well. */
    String success() {
      assertThat(status).as("%s%s", err, out).isZero();
      return out;
    }
  }

  private final ProcessBuilder builder;

  Program(String... command) {
    assumeTrue(Files.exists(LIBRARY), "the library is built only on Linux, with a C compiler");
    builder = new ProcessBuilder(command);
    builder.environment().keySet().removeIf(name -> name.matches("(NCCL|MUSTER)_.*"));
    with("LD_LIBRARY_PATH", LIBRARY.getParent().toString());
    with("MUSTER_JAVA_HOME", JAVA_HOME);
    with("MUSTER_CLASS_PATH", Installation.classPath());
    with("MUSTER_NCCL_BACKEND", "host");
    with("MUSTER_TIMEOUT", "40s");
    // These processes are short, so compiling well only costs time.
    with("MUSTER_JAVA_OPTS", "-XX:TieredStopAtLevel=1");
  }

  /** The executable of a program in {@code src/test/c}. */
  static synchronized String compiled(String name) {
    if (!COMPILED.containsKey(name)) {
      Path executable = Path.of("target", name).toAbsolutePath();
      new Program(
              "cc",
              "-std=gnu11",
              "-D_GNU_SOURCE",
              "-O1",
              "-Wall",
              "-Wextra",
              "-Werror",
              "-I" + JAVA_HOME + "/include",
              "-I" + JAVA_HOME + "/include/linux",
              "src/test/c/" + name + ".c",
              LIBRARY.toString(),
              "-o",
              executable.toString(),
              "-ldl",
              "-lm",
              "-pthread")
          .run()
          .success();
      COMPILED.put(name, executable);
    }
    return COMPILED.get(name).toString();
  }

  Program with(String variable, String value) {
    builder.environment().put(variable, value);
    return this;
  }

  Program in(Path folder) {
    builder.directory(folder.toFile());
    return this;
  }

  Outcome run() {
    try {
      Path out = Files.createTempFile(Path.of("target"), "out", null);
      Path err = Files.createTempFile(Path.of("target"), "err", null);
      Process process = builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
      if (!process.waitFor(120, TimeUnit.SECONDS)) {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
      }
      Outcome outcome =
          new Outcome(process.waitFor(), Files.readString(out), Files.readString(err));
      Files.delete(out);
      Files.delete(err);
      return outcome;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }
}
