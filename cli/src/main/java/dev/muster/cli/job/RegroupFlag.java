package dev.muster.cli.job;

import dev.muster.harness.jobs.RegroupJob;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flag that has the ranks split or shrink their communicator, as a mixin. */
public final class RegroupFlag {
  @Option(
      names = "--regroup",
      paramLabel = "HOW",
      description = "All-reduce in a communicator made by split, or by shrink after any failure.")
  private @Nullable RegroupJob job;

  /** The job, if one is asked for. */
  public Optional<RegroupJob> resolve() {
    return Optional.ofNullable(job);
  }
}
