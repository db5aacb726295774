package dev.muster.cli.console;

import java.util.Locale;

/** The values of {@code --backend}. */
public enum BackendKind {
  /** The simulator. */
  SIM,
  /** Real GPUs. */
  CUDA,
  /** Real processes, with ranks on the CPU. */
  HOST;

  /** The name as the command line has it. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
