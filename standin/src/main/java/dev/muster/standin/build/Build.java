package dev.muster.standin.build;

import dev.muster.standin.calls.StandInLibrary;
import dev.muster.standin.run.Libraries;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/** Compiles the stand-in libraries. Maven runs it once the module's classes are there. */
public final class Build {
  private static final List<String> FLAGS =
      List.of(
          "-std=gnu11",
          "-O1",
          "-s",
          "-fPIC",
          "-fasynchronous-unwind-tables",
          "-Wall",
          "-Wextra",
          "-Werror");

  private final Path sources;
  private final Path generated;
  private final Path output;

  private Build(Path sources, Path target) throws IOException {
    this.sources = sources;
    this.generated = Files.createDirectories(target.resolve("generated-c"));
    this.output = Files.createDirectories(target.resolve("classes").resolve(Libraries.RESOURCES));
  }

  /** Takes the folder of the C sources, and Maven's target folder. */
  public static void main(String[] args) throws IOException, InterruptedException {
    if (System.getProperty("os.name").equals("Linux") && hasCompiler()) {
      new Build(Path.of(args[0]), Path.of(args[1])).run();
    } else {
      System.err.println(
          "muster: without Linux and a C compiler, this build has no `muster exec`.");
    }
  }

  private void run() throws IOException, InterruptedException {
    Files.writeString(generated.resolve("wire-numbers.h"), Generator.wireNumbers());
    for (StandInLibrary library : StandInLibrary.values()) {
      Files.writeString(sourceOf(library), Generator.library(library));
    }
    String stamp = checksum();
    Path stampFile = output.resolve(Libraries.STAMP);
    if (Files.exists(stampFile) && Files.readString(stampFile).equals(stamp)) {
      return;
    }
    compile(Libraries.SUPERVISOR, source("supervisor.c"));
    library(
        Libraries.CLIENT,
        source("client.c"),
        source("symbols.c"),
        "-Wl,-z,nodelete",
        "-pthread",
        "-ldl");
    for (StandInLibrary library : StandInLibrary.values()) {
      List<String> more =
          new ArrayList<>(List.of(sourceOf(library).toString(), "-O0", "-Wl,-rpath,$ORIGIN"));
      // Programs ask for the runtime's functions by a version that is its soname.
      more.addAll(
          library.isRuntime() ? List.of(source("runtime.c"), "-Wl,--default-symver") : List.of());
      more.add(output.resolve(Libraries.CLIENT).toString());
      library(library.file(), more.toArray(String[]::new));
    }
    for (StandInLibrary library : Libraries.UNVERSIONED) {
      Files.copy(
          output.resolve(library.file()),
          output.resolve(Libraries.unversioned(library)),
          StandardCopyOption.REPLACE_EXISTING);
    }
    Files.writeString(stampFile, stamp);
  }

  private void library(String file, String... more) throws IOException, InterruptedException {
    compile(
        file,
        Stream.concat(Stream.of("-shared", "-Wl,-soname," + file), Stream.of(more))
            .toArray(String[]::new));
  }

  private void compile(String file, String... more) throws IOException, InterruptedException {
    List<String> command =
        new ArrayList<>(
            List.of(
                compiler(),
                "-I" + sources,
                "-I" + generated,
                "-o",
                output.resolve(file).toString()));
    command.addAll(FLAGS);
    command.addAll(List.of(more));
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String said = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    if (process.waitFor() != 0) {
      throw new IllegalStateException(String.join(" ", command) + " failed:\n" + said);
    }
  }

  private String checksum() throws IOException {
    var sum = new CRC32();
    sum.update(FLAGS.toString().getBytes(StandardCharsets.UTF_8));
    for (Path folder : List.of(sources, generated)) {
      try (Stream<Path> files = Files.list(folder)) {
        for (Path file : files.sorted().toList()) {
          sum.update(Files.readAllBytes(file));
        }
      }
    }
    return Long.toHexString(sum.getValue());
  }

  private String source(String name) {
    return sources.resolve(name).toString();
  }

  private Path sourceOf(StandInLibrary library) {
    return generated.resolve(library.file() + ".c");
  }

  private static boolean hasCompiler() throws InterruptedException {
    try {
      return new ProcessBuilder(compiler(), "--version")
              .redirectOutput(ProcessBuilder.Redirect.DISCARD)
              .start()
              .waitFor()
          == 0;
    } catch (IOException _) {
      return false;
    }
  }

  private static String compiler() {
    return System.getenv().getOrDefault("CC", "cc");
  }
}
