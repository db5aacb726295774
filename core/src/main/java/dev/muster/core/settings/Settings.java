package dev.muster.core.settings;

import dev.muster.DebugLevel;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.RingOrder;
import dev.muster.core.settings.Variables.Variable;
import dev.muster.platform.Platform;
import dev.muster.platform.Self;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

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
  private static final Pattern TIME = Pattern.compile("([1-9]\\d{0,6}) ?(ms|s|m|)");

  /** The level that {@code NCCL_DEBUG} last set, which an unknown value leaves in force. */
  private static final class LastLevel {
    volatile DebugLevel level = DebugLevel.NONE;
  }

  /** Reads the variables anew. One of Muster's own with a bad value is an error. */
  public static Settings read(Platform platform, Options options, boolean cpuByDefault) {
    Variables variables = new Variables(platform);
    Self self = platform.self();
    Log log = new Log(self, options.debug().orElseGet(() -> level(self, variables)), "");
    return new Settings(
        options.cpu().orElse(cpuByDefault),
        options.device(),
        options
            .timeout()
            .or(() -> own(variables, "TIMEOUT").map(Settings::time))
            .orElse(DEFAULT_TIMEOUT),
        options.bufferSize().orElseGet(() -> bufferSize(variables, log)),
        options
            .peerAccess()
            .orElseGet(() -> integer(variables.shared("P2P_DISABLE")).orElse(0L) == 0),
        options
            .cuMem()
            .or(
                () ->
                    integer(variables.shared("CUMEM_ENABLE")).filter(n -> n != -2).map(n -> n > 0)),
        options
            .cuMemHost()
            .or(
                () ->
                    integer(variables.shared("CUMEM_HOST_ENABLE"))
                        .filter(n -> n != -1)
                        .map(n -> n != 0)),
        options
            .ringOrder()
            .or(() -> own(variables, "RING").map(Settings::ringOrder))
            .orElse(RingOrder.NVML_INDEX),
        options
            .generation()
            .or(() -> own(variables, "GENERATION").map(Settings::generation))
            .orElse(0),
        options.socketDirectory().or(() -> own(variables, "SOCKET_DIR").map(Variable::value)),
        options.root().or(() -> own(variables, "ROOT").map(Variable::value)),
        options
            .forceNetwork()
            .orElseGet(() -> integer(variables.own("FORCE_NETWORK")).orElse(0L) != 0),
        integer(variables.inEnvironment("CUDA_DEVICE_MAX_CONNECTIONS"))
            .map(n -> Math.clamp(n, 1, MAX_QUEUES))
            .orElse(DEFAULT_QUEUES),
        log,
        options);
  }

  private static DebugLevel level(Self self, Variables variables) {
    LastLevel last = self.once(LastLevel.class, LastLevel::new);
    Optional<Variable> variable = variables.shared("DEBUG");
    DebugLevel level =
        variable.isEmpty()
            ? DebugLevel.NONE
            : switch (variable.get().value()) {
              case "WARN" -> DebugLevel.WARN;
              case "INFO" -> DebugLevel.INFO;
              case "ABORT" -> DebugLevel.ABORT;
              default -> last.level;
            };
    last.level = level;
    return level;
  }

  private static long bufferSize(Variables variables, Log log) {
    Optional<Variable> variable = variables.shared("BUFFSIZE");
    if (variable.isPresent()) {
      String text = variable.get().value().strip();
      long bytes = text.matches("\\d{1,18}") ? Long.parseLong(text) : 0;
      if (bytes > 0 && bytes <= Options.MAX_BUFFER_SIZE) {
        return bytes;
      }
      log.info(
          variable.get()
              + " is not a decimal number of bytes from 1 to 1 TiB; using "
              + DEFAULT_BUFFER_SIZE);
    }
    return DEFAULT_BUFFER_SIZE;
  }

  private static Optional<Variable> own(Variables variables, String name) {
    return variables.own(name).filter(variable -> !variable.value().isBlank());
  }

  private static Optional<Long> integer(Optional<Variable> variable) {
    return variable
        .map(Variable::leadingInteger)
        .filter(OptionalLong::isPresent)
        .map(OptionalLong::getAsLong);
  }

  private static Duration time(Variable variable) {
    Matcher time = TIME.matcher(variable.value().strip());
    if (!time.matches()) {
      throw invalid(variable, "a time such as 500ms, 30s or 5m");
    }
    long amount = Long.parseLong(time.group(1));
    return switch (time.group(2)) {
      case "ms" -> Duration.ofMillis(amount);
      case "m" -> Duration.ofMinutes(amount);
      default -> Duration.ofSeconds(amount);
    };
  }

  private static RingOrder ringOrder(Variable variable) {
    return switch (variable.value().strip().toLowerCase(Locale.ROOT).replace('_', '-')) {
      case "nvml", "nvml-index" -> RingOrder.NVML_INDEX;
      case "fastest", "fastest-links" -> RingOrder.FASTEST_LINKS;
      default -> throw invalid(variable, "nvml-index or fastest-links");
    };
  }

  private static int generation(Variable variable) {
    String text = variable.value().strip();
    if (!text.matches("\\d{1,9}")) {
      throw invalid(variable, "a number from 0");
    }
    return Integer.parseInt(text);
  }

  private static MusterException invalid(Variable variable, String expected) {
    return new MusterException(
        Result.INVALID_ARGUMENT,
        "reading settings",
        variable + " is not understood",
        "Set it to " + expected + ", or unset it.");
  }
}
