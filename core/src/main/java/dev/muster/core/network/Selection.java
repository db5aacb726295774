package dev.muster.core.network;

import dev.muster.core.network.ib.IbNetwork;
import dev.muster.core.settings.Setting;
import dev.muster.core.settings.Variables;
import dev.muster.core.support.Once;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.Errno;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Network;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import dev.muster.platform.Plugins;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Tries the plugin, the networks written in Java, IB and Socket. Those after the winner are
 * untouched.
 */
final class Selection {
  /** A plugin can be started only once, so a process keeps its choice, even of none. */
  record PerProcess(Once<Choice> choice, PluginLog log) {
    static PerProcess of(Platform platform) {
      return platform
          .self()
          .once(
              PerProcess.class,
              () -> new PerProcess(new Once<>(platform.tasks()), new PluginLog()));
    }
  }

  private final Platform platform;
  private final Variables variables;
  private final PluginLog log;
  private final Optional<Variables.Variable> wanted;
  private final Optional<String> usualIp;
  private final List<String> notes = new ArrayList<>();

  /** {@code usualIp} is an address of this host that the first job's other ranks can reach. */
  Selection(Platform platform, Variables variables, PluginLog log, Optional<String> usualIp) {
    // The choice outlives that job, and the next may span hosts.
    this.usualIp = usualIp.filter(ip -> !ip.startsWith("127.") && !ip.equals("::1"));
    this.platform = platform;
    this.variables = variables;
    this.log = log;
    this.wanted = variables.find(Setting.NET);
  }

  Choice choose() {
    Choice.Winner winner =
        load()
            .flatMap(this::plugin)
            .or(this::inJava)
            .or(this::ib)
            .orElseGet(
                () ->
                    isAllowed(SocketNetwork.NAME)
                        ? new Choice.Socket()
                        : new Choice.None(wanted.orElseThrow()));
    return new Choice(winner, List.copyOf(notes));
  }

  private Optional<Long> load() {
    String value = variables.get(Setting.NET_PLUGIN).orElse("");
    List<String> files =
        value.isEmpty()
            ? List.of("libnccl-net.so")
            : value.contains("/") ? List.of(value) : List.of(value, "libnccl-net-" + value + ".so");
    List<String> failures = new ArrayList<>();
    for (String file : files) {
      try {
        return Optional.of(platform.plugins().load(file));
      } catch (PlatformException e) {
        failures.add(
            e.is(Errno.ENOENT)
                ? "there is no plugin " + file
                : "the plugin " + file + " cannot be loaded: " + e.getMessage());
      }
    }
    notes.addAll(failures);
    return Optional.empty();
  }

  private Optional<Choice.Winner> plugin(long library) {
    Optional<NetPlugin> found = newest(version -> platform.plugins().net(library, version));
    if (found.isEmpty()) {
      notes.add(
          "the plugin exports none of ncclNetPlugin_v"
              + Plugins.OLDEST_VERSION
              + " to _v"
              + Plugins.NEWEST_VERSION);
      platform.plugins().unload(library);
      return Optional.empty();
    }
    NetPlugin net = found.get();
    // A plugin may choose its name as it starts, so either name will do.
    String exported = net.name();
    if (wanted.filter(variable -> isBuiltIn(variable.value()) && !isWanted(exported)).isPresent()) {
      noteUnwanted(exported);
      return Optional.empty();
    }
    List<Plugin.Properties> devices = start(net, "the plugin");
    if (devices.isEmpty()) {
      return Optional.empty();
    }
    String name = net.name().isEmpty() ? "plugin" : net.name();
    if (!isWanted(name) && !isWanted(exported)) {
      noteUnwanted(name);
      return Optional.empty();
    }
    return Optional.of(new Choice.ThePlugin(name, net, devices, collNet(library)));
  }

  /** Only on request: NVIDIA's plugin offers CollNet on every fabric, and fails at connect. */
  private Optional<Choice.CollNet> collNet(long library) {
    if (!variables.isOn(Setting.COLLNET_ENABLE)) {
      return Optional.empty();
    }
    Optional<CollNetPlugin> found = newest(version -> platform.plugins().collNet(library, version));
    if (found.isEmpty()) {
      notes.add("the plugin has no CollNet");
    }
    return log.quietly(() -> found.flatMap(this::startCollNet));
  }

  private Optional<Choice.CollNet> startCollNet(CollNetPlugin collNet) {
    List<Plugin.Properties> devices = start(collNet, "its CollNet");
    return devices.isEmpty()
        ? Optional.empty()
        : Optional.of(new Choice.CollNet(collNet, devices, CollNetReduction.supportedBy(collNet)));
  }

  /** Its devices; none if it cannot be used. */
  private List<Plugin.Properties> start(Plugin plugin, String what) {
    try {
      plugin.init(log);
      List<Plugin.Properties> devices =
          IntStream.range(0, plugin.devices()).mapToObj(plugin::properties).toList();
      if (devices.isEmpty()) {
        notes.add(what + " found no device");
      }
      return devices;
    } catch (PlatformException e) {
      notes.add(what + " did not start: " + e.getMessage() + ": " + log.takeWarning());
      return List.of();
    }
  }

  private Optional<Choice.Winner> inJava() {
    for (Supplier<Network> provider : platform.plugins().provided()) {
      try {
        Network network = provider.get();
        if (isAllowed(network.name())) {
          if (network.start(platform)) {
            return Optional.of(new Choice.InJava(network));
          }
          notes.add(network.name() + " cannot be used here");
        }
      } catch (IOException | RuntimeException | LinkageError e) {
        notes.add("a network written in Java did not start: " + e);
      }
    }
    return Optional.empty();
  }

  private Optional<Choice.Winner> ib() {
    if (!isAllowed(IbNetwork.NAME)) {
      return Optional.empty();
    }
    return IbNetwork.find(
            platform, variables, () -> Interfaces.choose(platform, variables, usualIp), notes::add)
        .map(net -> new Choice.ThePlugin(IbNetwork.NAME, net, start(net, "IB"), Optional.empty()));
  }

  private boolean isAllowed(String name) {
    if (!isWanted(name)) {
      noteUnwanted(name);
    }
    return isWanted(name);
  }

  private boolean isWanted(String name) {
    return wanted.isEmpty() || wanted.get().value().equalsIgnoreCase(name);
  }

  private static boolean isBuiltIn(String name) {
    return name.equalsIgnoreCase(SocketNetwork.NAME) || name.equalsIgnoreCase(IbNetwork.NAME);
  }

  private void noteUnwanted(String name) {
    notes.add((name.isEmpty() ? "a plugin with no name" : name) + " is not what was asked for");
  }

  private static <T> Optional<T> newest(IntFunction<Optional<T>> table) {
    return IntStream.iterate(Plugins.NEWEST_VERSION, v -> v >= Plugins.OLDEST_VERSION, v -> v - 1)
        .mapToObj(table)
        .flatMap(Optional::stream)
        .findFirst();
  }
}
