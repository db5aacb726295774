package dev.muster.cuda;

import dev.muster.Backend;
import dev.muster.MusterException;
import dev.muster.core.Backends;
import dev.muster.cuda.ffi.Library;
import dev.muster.platform.Platform;

/**
 * Ranks on this machine's CPUs: real processes, shared memory and sockets, and no GPU.
 *
 * <p>It needs what {@link CudaBackend} needs, but for NVIDIA's libraries, which it never loads.
 */
public final class HostBackend {
  private HostBackend() {}

  /**
   * Opens a backend whose ranks are CPU ranks. Asking it for a GPU is {@code SYSTEM_ERROR}.
   *
   * @throws MusterException {@code SYSTEM_ERROR} on another system or without native access
   */
  public static Backend open() {
    return Backends.onCpus(platform());
  }

  /**
   * The platform that such a backend runs on, for a program's own calls. Its driver and NVML fail
   * as on a machine that has neither. It holds nothing that needs closing.
   *
   * @throws MusterException {@code SYSTEM_ERROR} on another system or without native access
   */
  public static Platform platform() {
    Library.Origin absent = new Library.Absent("the host backend uses no GPU");
    return new RealPlatform(absent, absent);
  }
}
