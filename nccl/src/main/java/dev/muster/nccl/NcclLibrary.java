package dev.muster.nccl;

import dev.muster.Backend;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.core.Backends;
import dev.muster.core.settings.Setting;
import dev.muster.core.settings.Variables;
import dev.muster.cuda.CudaBackend;
import dev.muster.cuda.HostBackend;
import dev.muster.platform.Platform;
import dev.muster.platform.internal.Syntax;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a process has one of. It is made at the first call that needs it, and never closed.
 *
 * @param blocking {@code NCCL_COMM_BLOCKING}, which wins over a program's choice
 * @param root {@code NCCL_COMM_ID}, at which rank 0 listens in place of an id's maker
 */
record NcclLibrary(
    Backend backend,
    Devices devices,
    DebugLog log,
    Optional<Boolean> blocking,
    Optional<String> root) {
  private static final Syntax<Boolean> ON_GPUS =
      Syntax.words("cuda or host", Map.of("cuda", true, "host", false));

  private static volatile @Nullable NcclLibrary instance;

  static NcclLibrary get() {
    NcclLibrary known = instance;
    return known != null ? known : open();
  }

  private static synchronized NcclLibrary open() {
    if (instance != null) {
      return instance;
    }
    Platform plain = HostBackend.platform();
    Variables variables = new Variables(plain);
    boolean onGpus = variables.get(Setting.NCCL_BACKEND, ON_GPUS).orElse(true);
    DebugLog log = new DebugLog(plain, variables);
    Platform platform = CudaBackend.platform(Optional.of(log));
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(Comm::leaveAll, "muster-exit"));
    } catch (IllegalStateException exiting) {
      // The first call came from another hook, which will have to close what it opens.
    }
    NcclLibrary opened =
        new NcclLibrary(
            onGpus ? Backends.onGpus(platform) : Backends.onCpus(platform),
            onGpus ? new Devices.Gpus(platform) : new Devices.Cpus(platform.memory()),
            log,
            variables.get(Setting.COMM_BLOCKING, Syntax.SWITCH),
            variables.get(Setting.COMM_ID));
    instance = opened;
    return opened;
  }

  /** The log, once there is one. */
  static Optional<DebugLog> openLog() {
    return Optional.ofNullable(instance).map(NcclLibrary::log);
  }

  /** With a root, every process must arrive at the same id by itself, so it holds no secret. */
  UniqueId newId() {
    return root.isPresent()
        ? UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES])
        : backend.newIdWithAddress();
  }

  /** The options of a rank that joins by an id, on the calling thread's device. */
  Options options() {
    Options options = devices.current();
    return root.map(options::root).orElse(options);
  }
}
