package dev.muster.cli.job;

import dev.muster.Options;
import dev.muster.RingOrder;
import dev.muster.cli.console.RingOrderName;
import dev.muster.cli.console.Units;
import dev.muster.platform.internal.Syntax;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;

/**
 * The flags that become {@link Options}, as a mixin. What is not given is left to the variables.
 */
public final class OptionFlags {
  @Option(
      names = "--timeout",
      paramLabel = "TIME",
      description = "How long to wait for other ranks, such as 500ms or 5s. Default: 10m.")
  private @Nullable Duration timeout;

  @Option(names = "--no-peer-access", description = "Link ranks through host memory.")
  private boolean noPeerAccess;

  @Option(
      names = "--buffer-size",
      paramLabel = "SIZE",
      converter = Units.Size.class,
      description = "The size of a rank's link buffer. Default: 8M.")
  private @Nullable Long bufferSize;

  @Option(
      names = "--cumem",
      paramLabel = "on|off",
      converter = SwitchWord.class,
      description = "Share device memory by cuMem.")
  private @Nullable Switch cuMem;

  @Option(
      names = "--cumem-host",
      paramLabel = "on|off",
      converter = SwitchWord.class,
      description = "Share host memory by cuMem.")
  private @Nullable Switch cuMemHost;

  @Option(
      names = "--ring",
      paramLabel = RingOrderName.LABEL,
      converter = RingOrderName.class,
      description = "Order the ring by NVML index, or along the fastest links (the default).")
  private @Nullable RingOrder ring;

  @Option(
      names = "--socket-dir",
      paramLabel = "DIR",
      description = "Meet in this directory, for ranks in separate network namespaces.")
  private @Nullable String socketDirectory;

  @Option(
      names = "--root",
      paramLabel = "HOST:PORT",
      description = "Where rank 0 listens, for ranks on several hosts.")
  private @Nullable String root;

  @Option(
      names = "--force-network",
      description = "Link all ranks by the network, as if each had a host to itself.")
  private boolean forceNetwork;

  /** A class of its own, since picocli takes a Boolean for a flag with no value. */
  private enum Switch {
    ON,
    OFF
  }

  private static final class SwitchWord implements ITypeConverter<Switch> {
    @Override
    public Switch convert(String text) {
      return Units.read(Syntax.SWITCH, text) ? Switch.ON : Switch.OFF;
    }
  }

  /** Sets the time-out, unless the flag did. */
  public void timeoutByDefault(Duration fallback) {
    timeout = Objects.requireNonNullElse(timeout, fallback);
  }

  /** The options, without a device. */
  public Options toOptions() {
    Options options = Options.defaults();
    options = root == null ? options : options.root(root);
    options = forceNetwork ? options.forceNetwork(true) : options;
    options = timeout == null ? options : options.timeout(timeout);
    options = noPeerAccess ? options.peerAccess(false) : options;
    options = bufferSize == null ? options : options.bufferSize(bufferSize);
    options = cuMem == null ? options : options.cuMem(cuMem == Switch.ON);
    options = cuMemHost == null ? options : options.cuMemHost(cuMemHost == Switch.ON);
    options = socketDirectory == null ? options : options.socketDirectory(socketDirectory);
    return ring == null ? options : options.ringOrder(ring);
  }

  /** The flags that say the same again. */
  public List<String> toArguments() {
    List<String> words = new ArrayList<>();
    add(words, "--timeout", timeout == null ? null : Units.exactly(timeout));
    add(words, "--buffer-size", bufferSize);
    add(words, "--cumem", cuMem);
    add(words, "--cumem-host", cuMemHost);
    add(words, "--ring", ring);
    add(words, "--socket-dir", socketDirectory);
    add(words, "--root", root);
    if (forceNetwork) {
      words.add("--force-network");
    }
    if (noPeerAccess) {
      words.add("--no-peer-access");
    }
    return words;
  }

  private static void add(List<String> words, String flag, @Nullable Object value) {
    if (value != null) {
      words.add(flag);
      words.add(
          value instanceof Enum<?> e
              ? e.name().toLowerCase(Locale.ROOT).replace('_', '-')
              : value.toString());
    }
  }
}
