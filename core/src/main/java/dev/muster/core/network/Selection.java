package dev.muster.core.network;

import dev.muster.core.settings.Variables;
import dev.muster.core.support.Once;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.Errno;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Network;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Tries the plugin, the networks written in Java, and Socket. Those after the winner are untouched.
 */
final class Selection {
  private static final List<Integer> VERSIONS = List.of(6, 5, 4);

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
  private final List<String> notes = new ArrayList<>();

  Selection(Platform platform, Variables variables, PluginLog log) {
    this.platform = platform;
    this.variables = variables;
    this.log = log;
    this.wanted = variables.shared("NET");
  }

  Choice choose() {
    Choice.Winner winner =
        load()
            .flatMap(this::plugin)
            .or(this::inJava)
            .orElseGet(
                () ->
                    isAllowed(SocketNetwork.NAME)
                        ? new Choice.Socket()
                        : new Choice.None(wanted.orElseThrow()));
    return new Choice(winner, List.copyOf(notes));
  }

  private Optional<Long> load() {
    String value =
        variables.shared("NET_PLUGIN").map(variable -> variable.value().strip()).orElse("");
    List<String> files =
        value.isEmpty()
            ? List.of("libnccl-net.so")
            : value.contains("/") ? List.of(value) : List.of(value, "libnccl-net-" + value + ".so");
    for (String file : files) {
      try {
        return Optional.of(platform.plugins().load(file));
      } catch (PlatformException e) {
        notes.add(
            e.is(Errno.ENOENT)
                ? "there is no plugin " + file
                : "the plugin " + file + " cannot be loaded: " + e.getMessage());
      }
    }
    return Optional.empty();
  }

  private Optional<Choice.Winner> plugin(long library) {
    Optional<NetPlugin> found = newest(version -> platform.plugins().net(library, version));
    if (found.isEmpty()) {
      notes.add("the plugin exports none of ncclNetPlugin_v6, _v5 and _v4");
      platform.plugins().unload(library);
      return Optional.empty();
    }
    NetPlugin net = found.get();
    List<Plugin.Properties> devices = isAllowed(net.name()) ? start(net, "the plugin") : List.of();
    if (devices.isEmpty()) {
      return Optional.empty();
    }
    String name = net.name().isEmpty() ? "plugin" : net.name();
    Optional<CollNetPlugin> collNet =
        newest(version -> platform.plugins().collNet(library, version));
    return Optional.of(
        new Choice.ThePlugin(
            name, net, devices, log.quietly(() -> collNet.flatMap(this::startCollNet))));
  }

  private Optional<Choice.CollNet> startCollNet(CollNetPlugin collNet) {
    List<Plugin.Properties> devices = start(collNet, "its CollNet");
    return devices.isEmpty()
        ? Optional.empty()
        : Optional.of(new Choice.CollNet(collNet, devices, Reduction.supportedBy(collNet)));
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

  private boolean isAllowed(String name) {
    boolean allowed = wanted.isEmpty() || (!name.isEmpty() && wanted.get().value().equals(name));
    if (!allowed) {
      notes.add((name.isEmpty() ? "a plugin with no name" : name) + " is not what was asked for");
    }
    return allowed;
  }

  private static <T> Optional<T> newest(IntFunction<Optional<T>> table) {
    return VERSIONS.stream().map(table::apply).flatMap(Optional::stream).findFirst();
  }
}
