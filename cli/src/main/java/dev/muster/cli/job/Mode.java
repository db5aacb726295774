package dev.muster.cli.job;

import dev.muster.harness.Layout;
import java.util.Locale;

/** The values of {@code --mode}. */
public enum Mode {
  /** All ranks of a host in one process. */
  THREADS,
  /** A process for each rank. */
  PROCESSES,
  /** Two ranks in each process. */
  MIXED;

  /** Which ranks share a process, and which a host. */
  public Layout layout(int ranks, int hosts) {
    return hosts == 1 ? layout(ranks) : layout(ranks).onHosts(hosts);
  }

  private Layout layout(int ranks) {
    return switch (this) {
      case THREADS -> Layout.threads(ranks);
      case PROCESSES -> Layout.processes(ranks);
      case MIXED -> Layout.packed(ranks, 2);
    };
  }

  /** The name as the command line has it. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
