package dev.muster.cli.job;

import dev.muster.Backend;
import dev.muster.cli.console.BackendKind;
import dev.muster.core.Backends;
import dev.muster.cuda.CudaBackend;
import dev.muster.cuda.HostBackend;
import dev.muster.platform.Driver;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;

/** Opens {@code cuda} and {@code host} by name. */
public final class RealBackends {
  private RealBackends() {}

  /** This process's platform. */
  public static Platform platform(BackendKind kind) {
    return kind == BackendKind.HOST ? HostBackend.platform() : CudaBackend.platform();
  }

  /** A backend on the bare platform. */
  public static Backend open(BackendKind kind) {
    return open(kind, platform(kind));
  }

  /** A backend on a platform, which may be wrapped. */
  public static Backend open(BackendKind kind, Platform platform) {
    return kind == BackendKind.HOST ? Backends.onCpus(platform) : Backends.onGpus(platform);
  }

  /** The number of GPUs that this process can use: 0 without a working driver. */
  public static int gpus() {
    try {
      Driver driver = CudaBackend.platform().driver();
      driver.init(0);
      return driver.deviceCount();
    } catch (PlatformException noDriver) {
      return 0;
    }
  }
}
