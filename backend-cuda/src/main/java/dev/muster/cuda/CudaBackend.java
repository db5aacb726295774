package dev.muster.cuda;

import dev.muster.Backend;
import dev.muster.Internal;
import dev.muster.MusterException;
import dev.muster.core.Backends;
import dev.muster.cuda.ffi.Library;
import dev.muster.platform.Platform;
import java.util.Optional;

/**
 * Ranks on this machine's NVIDIA GPUs.
 *
 * <p>It needs Linux on x86-64 or aarch64 with glibc 2.28 or later, and {@code
 * --enable-native-access}. The loader finds {@code libcuda.so.1} and {@code libnvidia-ml.so.1} when
 * they are first needed. The system properties {@code muster.libcuda} and {@code muster.libnvml},
 * or else the variables {@code MUSTER_LIBCUDA} and {@code MUSTER_LIBNVML}, name other files.
 */
public final class CudaBackend {
  private CudaBackend() {}

  /**
   * Opens a backend. The driver is not touched before the first join.
   *
   * @throws MusterException {@code SYSTEM_ERROR} on another system or without native access
   */
  public static Backend open() {
    return Backends.onGpus(platform());
  }

  /**
   * The platform that such a backend runs on, for a program's own calls. It holds nothing that
   * needs closing.
   *
   * @throws MusterException {@code SYSTEM_ERROR} on another system or without native access
   */
  public static Platform platform() {
    return platform(Optional.empty());
  }

  /** As {@link #platform()}, with another log than the JDK's if one is given. */
  @Internal
  public static Platform platform(Optional<System.Logger> logger) {
    return new RealPlatform(
        Library.Origin.configured("muster.libcuda", "MUSTER_LIBCUDA", "libcuda.so.1"),
        Library.Origin.configured("muster.libnvml", "MUSTER_LIBNVML", "libnvidia-ml.so.1"),
        logger);
  }
}
