package dev.muster.cli.job;

import dev.muster.Options;
import dev.muster.cli.console.BackendKind;
import dev.muster.harness.Layout;
import dev.muster.platform.internal.Syntax;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A job, checked and with its defaults filled in.
 *
 * @param nodes the number of simulated hosts
 * @param devices the CUDA ordinal of each rank, or none for ranks on the CPU
 * @param bytes the size of an all-reduce
 * @param environment variables for the ranks' processes
 */
public record JobSpec(
    BackendKind backend,
    Mode mode,
    int nodes,
    int ranks,
    List<Integer> devices,
    OptionFlags settings,
    long bytes,
    Map<String, String> environment) {
  /** The library's own default. */
  public static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(2);

  private static final String TIMEOUT_VARIABLE = "MUSTER_TIMEOUT";

  /** The ranks' time-out, by which the command judges that they hang. */
  public Duration timeout() {
    return settings.toOptions().timeout().or(this::inheritedTimeout).orElse(DEFAULT_TIMEOUT);
  }

  /** Sets the time-out, unless the flag or the variable does. */
  public void timeoutByDefault(Duration fallback) {
    settings.timeoutByDefault(inheritedTimeout().orElse(fallback));
  }

  /** Which ranks share a process. */
  public Layout layout() {
    return mode.layout(ranks, nodes);
  }

  /** Whether ranks run on GPUs. */
  public boolean onGpus() {
    return !devices.isEmpty();
  }

  /** A rank's options. */
  public Options options(int rank) {
    Options options = settings.toOptions();
    return onGpus() ? options.device(devices.get(rank)) : options.cpu(true);
  }

  /** The same job with only its first so many ranks. */
  public JobSpec first(int count) {
    List<Integer> kept = devices.stream().limit(count).toList();
    return new JobSpec(backend, mode, nodes, count, kept, settings, bytes, environment);
  }

  private Optional<Duration> inheritedTimeout() {
    String outer =
        backend == BackendKind.SIM ? "" : System.getenv().getOrDefault(TIMEOUT_VARIABLE, "");
    return Syntax.TIMEOUT.read(environment.getOrDefault(TIMEOUT_VARIABLE, outer));
  }
}
