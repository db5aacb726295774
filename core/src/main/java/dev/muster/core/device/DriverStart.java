package dev.muster.core.device;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Once;
import dev.muster.core.support.Remedies;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.CudaError;
import dev.muster.platform.Driver;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Supplier;

/**
 * The driver, started once per process.
 *
 * @param launchBlocking whether each launch waits for its kernel
 */
public record DriverStart(String path, int version, boolean launchBlocking) {
  private static final int OLDEST = 11030;
  private static final List<String> REQUIRED =
      List.of("cuGetErrorString", "cuGetErrorName", "cuDeviceGet", "cuDeviceGetAttribute");

  /** A failure is kept too: a driver that failed to start fails the same way again. */
  private record Attempt(Once<Supplier<DriverStart>> outcome) {}

  /** Starts the driver, or gives {@code SYSTEM_ERROR}. */
  public static DriverStart of(Platform platform, WaitStrategy wait) {
    Attempt attempt =
        platform.self().once(Attempt.class, () -> new Attempt(new Once<>(platform.tasks())));
    return attempt.outcome().get(wait, () -> attempt(platform)).get();
  }

  /** Such as {@code 12.6}. */
  public static String name(int version) {
    return version / 1000 + "." + version % 1000 / 10;
  }

  private static Supplier<DriverStart> attempt(Platform platform) {
    try {
      DriverStart started = start(platform);
      return () -> started;
    } catch (MusterException e) {
      return () -> {
        throw new MusterException(e.failure(), e.getCause());
      };
    }
  }

  private static DriverStart start(Platform platform) {
    String blocking = platform.self().environment("CUDA_LAUNCH_BLOCKING").orElse("");
    Driver driver = platform.driver();
    try {
      String path = driver.load();
      driver.init(0);
      int version = driver.version();
      if (version < OLDEST) {
        throw unusable(
            path + " is for CUDA " + name(version),
            "Install a driver for CUDA " + name(OLDEST) + " or later.");
      }
      for (String symbol : REQUIRED) {
        if (!driver.has(symbol)) {
          throw unusable(path + " lacks " + symbol, "Reinstall the NVIDIA driver.");
        }
      }
      return new DriverStart(path, version, !blocking.isEmpty() && !blocking.equals("0"));
    } catch (PlatformException e) {
      MusterException explained =
          Failures.explained(e, Result.SYSTEM_ERROR, "the CUDA driver is unusable", remedy(e));
      throw new MusterException(
          Failures.of(explained, OptionalInt.empty(), "starting the driver"), e);
    }
  }

  private static MusterException unusable(String detail, String remedy) {
    return new MusterException(Result.SYSTEM_ERROR, "starting the driver", detail, remedy);
  }

  private static String remedy(PlatformException e) {
    if (e.is(CudaError.SHARED_OBJECT_INIT_FAILED) || e.is(CudaError.STUB_LIBRARY)) {
      return "Install the NVIDIA driver (in Docker, pass --gpus all), or use the host or sim backend.";
    }
    return Remedies.of(e);
  }
}
