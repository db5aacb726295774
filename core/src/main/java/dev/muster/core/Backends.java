package dev.muster.core;

import dev.muster.Backend;
import dev.muster.platform.Platform;

/** Runs the protocol on a platform: a real one, a simulated one, or a wrapper round either. */
public final class Backends {
  private Backends() {}

  /** A backend whose ranks run on GPUs unless their options say otherwise. It opens nothing yet. */
  public static Backend onGpus(Platform platform) {
    return new PlatformBackend(platform, false);
  }

  /** A backend whose ranks all run on the CPU. */
  public static Backend onCpus(Platform platform) {
    return new PlatformBackend(platform, true);
  }
}
