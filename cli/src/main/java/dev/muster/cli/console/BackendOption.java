package dev.muster.cli.console;

import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --backend} flag, as a mixin. */
public final class BackendOption {
  @Option(
      names = "--backend",
      paramLabel = "sim|cuda|host",
      description = "The simulator, real GPUs, or real processes on the CPU.")
  private @Nullable BackendKind backend;

  /** The backend, if one was named. */
  public Optional<BackendKind> given() {
    return Optional.ofNullable(backend);
  }

  /** The backend, by default the simulator. */
  public BackendKind orSim() {
    return given().orElse(BackendKind.SIM);
  }
}
