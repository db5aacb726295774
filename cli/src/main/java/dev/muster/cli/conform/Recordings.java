package dev.muster.cli.conform;

import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.doctor.DoctorCommand;
import dev.muster.conformance.Verdict;
import dev.muster.conformance.differential.Comparison;
import dev.muster.conformance.differential.Differential;
import dev.muster.conformance.differential.Recording;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that hold the simulator to a real driver's answers, as a mixin. */
final class Recordings {
  private static final int MAX_SEQUENCES = 200_000;
  private static final int PROGRESS_EVERY = 500;
  private static final Duration MAX_TIME = Duration.ofHours(1);

  @Option(
      names = "--record",
      paramLabel = "FILE",
      description =
          "Also save this driver's answers to generated calls, and hold the simulator to them.")
  private @Nullable Path record;

  @Option(
      names = "--sequences",
      paramLabel = "N",
      description = "Sequences of calls to record. Default: 1000.")
  private int sequences = 1000;

  @Option(
      names = "--recorded",
      paramLabel = "FILE",
      description = "Also hold the simulator to a file from --record. It needs no GPU.")
  private @Nullable Path recorded;

  private @Nullable Recording given;

  /** Checks the flags and their files, before anything takes time. */
  void prepare(BackendKind backend) throws IOException {
    if (record != null && backend != BackendKind.CUDA) {
      throw new WrongCall("--record saves a real driver's answers. Add --backend cuda.");
    } else if (sequences < 1 || sequences > MAX_SEQUENCES) {
      throw new WrongCall(
          "--sequences is " + sequences + ". Give a number from 1 to " + MAX_SEQUENCES + ".");
    } else if (record != null && !canWrite(record.toAbsolutePath())) {
      throw new WrongCall(record + " cannot be written. Name a file in a directory that exists.");
    }
    try {
      given = recorded == null ? null : Recording.read(recorded);
    } catch (IllegalArgumentException unreadable) {
      throw new WrongCall(String.valueOf(unreadable.getMessage()));
    }
  }

  List<Verdict> run(long seed, Console console) throws IOException, InterruptedException {
    List<Verdict> verdicts = new ArrayList<>();
    if (record != null) {
      long start = System.nanoTime();
      Recording made =
          Differential.record(
              DoctorCommand.captureThisMachine(),
              seed,
              sequences,
              MAX_TIME,
              done -> {
                if (done % PROGRESS_EVERY == 0) {
                  console.progress("recorded " + done + " of " + sequences);
                }
              });
      made.write(record);
      console.progress("wrote " + record);
      verdicts.add(compare("record", made, start));
    }
    if (given != null) {
      verdicts.add(compare("recorded", given, System.nanoTime()));
    }
    return verdicts;
  }

  private static boolean canWrite(Path file) {
    Path directory = file.getParent();
    return Files.exists(file)
        ? Files.isWritable(file) && !Files.isDirectory(file)
        : directory != null && Files.isDirectory(directory) && Files.isWritable(directory);
  }

  private static Verdict compare(String id, Recording recording, long start) {
    Comparison comparison = Differential.against(recording);
    boolean agrees = comparison.differences().isEmpty();
    return new Verdict(
        id,
        "The simulator answers as driver " + recording.machine().driver().release() + " did",
        agrees ? Verdict.Status.PASSED : Verdict.Status.FAILED,
        comparison.sequences(),
        agrees ? "" : comparison.toString(),
        Duration.ofNanos(System.nanoTime() - start));
  }
}
