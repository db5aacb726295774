package dev.muster.conformance.lab;

import dev.muster.Backend;
import dev.muster.core.Backends;
import dev.muster.platform.Platform;

/** Makes the backend that the rules are held against. */
public interface BackendFactory {
  /** The protocol as it ships. */
  BackendFactory MUSTER =
      (platform, onGpus) -> onGpus ? Backends.onGpus(platform) : Backends.onCpus(platform);

  /** A process's backend. */
  Backend open(Platform platform, boolean onGpus);
}
