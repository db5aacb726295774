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
 * @param peerAccess whether a link to another rank may be in device memory
 * @param p2pLevel the farthest that the GPU at the other end of such a link may be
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
    int maxBlocks,
    boolean zeroCopy,
    boolean peerAccess,
    P2pLevel p2pLevel,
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
  private static final long DEFAULT_BUFFER_SIZE = 8 << 20;
  private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(10);
  private static final int DEFAULT_QUEUES = 8;
  private static final int MAX_QUEUES = 32;
  private static final Syntax<Long> BUFFER_SIZE =
      Syntax.SIZE.where(bytes -> bytes > 0 && bytes <= Options.MAX_BUFFER_SIZE, "from 1 to 1T");
  private static final Syntax<Integer> BLOCKS = Syntax.COUNT.where(blocks -> blocks > 0, "above 0");

  /** The numbers are NCCL's older names. */
  private static final Syntax<P2pLevel> P2P_LEVEL =
      Syntax.words(
          "LOC, NVL, PIX, PXB, PHB or SYS",
          Map.ofEntries(
              Map.entry("loc", P2pLevel.LOC),
              Map.entry("0", P2pLevel.LOC),
              Map.entry("nvl", P2pLevel.NVL),
              Map.entry("pix", P2pLevel.PIX),
              Map.entry("1", P2pLevel.PIX),
              Map.entry("pxb", P2pLevel.PXB),
              Map.entry("2", P2pLevel.PXB),
              Map.entry("phb", P2pLevel.PHB),
              Map.entry("3", P2pLevel.PHB),
              Map.entry("sys", P2pLevel.SYS),
              Map.entry("4", P2pLevel.SYS),
              Map.entry("5", P2pLevel.SYS)));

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
        options
            .maxBlocks()
            .or(() -> variables.get(Setting.MAX_CTAS, BLOCKS))
            .orElse(Integer.MAX_VALUE),
        options.zeroCopy().or(() -> variables.get(Setting.ZERO_COPY, Syntax.SWITCH)).orElse(true),
        options.peerAccess().orElseGet(() -> !variables.isOn(Setting.P2P_DISABLE)),
        variables.get(Setting.P2P_LEVEL, P2P_LEVEL).orElse(P2pLevel.SYS),
        options.cuMem().or(() -> unless(-2, variables, Setting.CUMEM_ENABLE).map(n -> n > 0)),
        options
            .cuMemHost()
            .or(() -> unless(-1, variables, Setting.CUMEM_HOST_ENABLE).map(n -> n != 0)),
        options
            .ringOrder()
            .or(() -> variables.get(Setting.RING, Syntax.RING_ORDER))
            .orElse(RingOrder.FASTEST_LINKS),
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
