package dev.muster.core.settings;

import dev.muster.DebugLevel;
import dev.muster.Options;
import dev.muster.RingOrder;
import dev.muster.platform.Platform;
import dev.muster.platform.Self;
import dev.muster.platform.internal.Syntax;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/**
 * What one bring-up goes by.
 *
 * @param cuMem the switch's value; without one, the driver decides
 * @param cuMemHost likewise
 * @param options those from which these were read, for a communicator made from this one
 * @param hardwareQueues how many streams of one context can be held up independently
 */
public record Settings(
    boolean cpu,
    Optional<Integer> device,
    Duration timeout,
    long bufferSize,
    boolean peerAccess,
    Optional<Boolean> cuMem,
    Optional<Boolean> cuMemHost,
    RingOrder ringOrder,
    int generation,
    Optional<String> socketDirectory,
    Optional<String> root,
    boolean forceNetwork,
    int hardwareQueues,
    Log log,
    Options options) {
  private static final long DEFAULT_BUFFER_SIZE = 2 << 20;
  private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(2);
  private static final int DEFAULT_QUEUES = 8;
  private static final int MAX_QUEUES = 32;
  private static final Syntax<Long> BUFFER_SIZE =
      Syntax.SIZE.where(bytes -> bytes > 0 && bytes <= Options.MAX_BUFFER_SIZE, "from 1 to 1T");
  private static final Syntax<DebugLevel> DEBUG_LEVEL =
      Syntax.words(
          "NONE, WARN, INFO or ABORT",
          Map.of(
              "none", DebugLevel.NONE,
              "version", DebugLevel.NONE,
              "warn", DebugLevel.WARN,
              "info", DebugLevel.INFO,
              "trace", DebugLevel.INFO,
              "abort", DebugLevel.ABORT));

  /** Reads the variables anew. */
  public static Settings read(Platform platform, Options options, boolean cpuByDefault) {
    Variables variables = new Variables(platform);
    variables.reportIgnored();
    DebugLevel level =
        options.debug().or(() -> variables.get(Setting.DEBUG, DEBUG_LEVEL)).orElse(DebugLevel.NONE);
    return new Settings(
        options.cpu().orElse(cpuByDefault),
        options.device(),
        options
            .timeout()
            .or(() -> variables.get(Setting.TIMEOUT, Syntax.TIMEOUT))
            .orElse(DEFAULT_TIMEOUT),
        options
            .bufferSize()
            .or(() -> variables.get(Setting.BUFFSIZE, BUFFER_SIZE))
            .orElse(DEFAULT_BUFFER_SIZE),
        options.peerAccess().orElseGet(() -> !variables.isOn(Setting.P2P_DISABLE)),
        options.cuMem().or(() -> unless(-2, variables, Setting.CUMEM_ENABLE).map(n -> n > 0)),
        options
            .cuMemHost()
            .or(() -> unless(-1, variables, Setting.CUMEM_HOST_ENABLE).map(n -> n != 0)),
        options
            .ringOrder()
            .or(() -> variables.get(Setting.RING, Syntax.RING_ORDER))
            .orElse(RingOrder.NVML_INDEX),
        options.generation().or(() -> variables.get(Setting.GENERATION, Syntax.COUNT)).orElse(0),
        options.socketDirectory().or(() -> variables.get(Setting.SOCKET_DIR)),
        options.root().or(() -> variables.get(Setting.ROOT)),
        options.forceNetwork().orElseGet(() -> variables.isOn(Setting.FORCE_NETWORK)),
        hardwareQueues(platform.self()),
        new Log(platform.self(), level, ""),
        options);
  }

  /** A switch's number, unless it is the one by which NCCL leaves the choice to the driver. */
  private static Optional<Long> unless(long automatic, Variables variables, Setting setting) {
    return variables.get(setting, Syntax.NUMBERED_SWITCH).filter(number -> number != automatic);
  }

  /** What the driver makes of a bad value is not documented, so that counts as the fewest. */
  private static int hardwareQueues(Self self) {
    return self.environment("CUDA_DEVICE_MAX_CONNECTIONS")
        .filter(text -> !text.isBlank())
        .map(text -> Math.clamp(Syntax.INTEGER.read(text).orElse(1L), 1, MAX_QUEUES))
        .orElse(DEFAULT_QUEUES);
  }
}
