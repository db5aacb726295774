package dev.muster.conformance.lab;

import dev.muster.Options;

/** The options that steer a job to each way of sharing memory. */
public enum Route {
  /** Whatever is fastest. */
  BEST,
  /** Device memory by IPC handle. */
  NO_CUMEM,
  /** Host memory, by cuMem where that works. */
  HOST,
  /** Ordinary host memory. */
  PLAIN_HOST;

  /** Whether ranks may reach each other's device memory. */
  public boolean allowsPeers() {
    return this == BEST || this == NO_CUMEM;
  }

  Options applyTo(Options options) {
    return switch (this) {
      case BEST -> options;
      case NO_CUMEM -> options.cuMem(false);
      case HOST -> options.peerAccess(false);
      case PLAIN_HOST -> options.peerAccess(false).cuMemHost(false);
    };
  }
}
