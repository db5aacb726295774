package dev.muster.standin.run;

import dev.muster.platform.Resource;
import dev.muster.standin.calls.ProgramSite;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * What one run of a program did.
 *
 * @param exits how each copy ended; none for one that was absent or had to be killed
 * @param problems hangs, violations and failures of stand-ins for kernels
 * @param races between streams. A skipped kernel may have been what ordered them, so they are no
 *     problems
 * @param crashes of any of its processes
 * @param missed the faults whose calls never came
 * @param output the end of what it wrote, unless it had this process's streams
 */
public record Observed(
    List<Optional<Exit>> exits,
    List<Point> points,
    List<Left> leaks,
    List<Problem> problems,
    List<Problem> races,
    List<Problem> crashes,
    List<CallFault> missed,
    List<String> skippedKernels,
    List<String> unsupported,
    List<String> advice,
    String output,
    Duration time) {
  /** An exit status, or a signal that is not 0. */
  public record Exit(int status, int signal) {
    private static final int SIGNALLED = 128;

    /** As a shell gives it. */
    public int code() {
      return signal == 0 ? status : SIGNALLED + signal;
    }
  }

  /** A site of a rank, and how often it was passed. */
  public record Point(int rank, ProgramSite site, int passes) {}

  /** What a rank got from one site, and still held as it exited. */
  public record Left(int rank, Resource resource, ProgramSite site, int count, long bytes) {
    /** What is the same in every run and every rank that leaves things from this site. */
    public String key() {
      return resource + " " + site.entry().call() + " " + site.stack().id();
    }
  }

  public long calls() {
    return points.stream().mapToLong(Point::passes).sum();
  }

  /** Whether every copy exited with 0. */
  public boolean succeeded() {
    return exits.stream().allMatch(exit -> exit.filter(how -> how.code() == 0).isPresent());
  }
}
