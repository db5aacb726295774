package dev.muster.sim.plugin;

import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Network;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugins;
import dev.muster.sim.ScriptedPlugin;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.process.Client;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** The plugins that one process can find. */
public final class SimPlugins implements Plugins {
  /** What is installed on every host. */
  public record Installed(Map<String, ScriptedPlugin> files, List<Supplier<Network>> networks) {}

  private record Library(String file, NetPlugin net, CollNetPlugin collNet) {}

  private final Client client;
  private final Installed installed;
  private final Supplier<Platform> platform;
  private final AddressSpace space;
  private final List<Library> loaded = new ArrayList<>();

  public SimPlugins(
      Client client, Installed installed, Supplier<Platform> platform, AddressSpace space) {
    this.space = space;
    this.client = client;
    this.installed = installed;
    this.platform = platform;
  }

  @Override
  public long load(String file) {
    client.act("netLoad");
    ScriptedPlugin plugin = installed.files.get(file);
    if (plugin == null) {
      throw new PlatformException(
          "netLoad",
          NativeError.Source.OS,
          Errno.ENOENT.code(),
          file + ": cannot open shared object file: No such file or directory");
    }
    if (loaded.stream().noneMatch(library -> library.file.equals(file))) {
      loaded.add(
          new Library(
              file,
              new SimNet(plugin, platform.get(), this::onGpu),
              new SimCollNet(plugin, platform.get(), this::onGpu)));
    }
    return 1L + loaded.stream().map(Library::file).toList().indexOf(file);
  }

  @Override
  public void unload(long library) {
    client.act("netUnload");
  }

  @Override
  public Optional<NetPlugin> net(long library, int version) {
    return Optional.of(library(library).net).filter(net -> net.version() == version);
  }

  @Override
  public Optional<CollNetPlugin> collNet(long library, int version) {
    return Optional.of(library(library).collNet).filter(collNet -> collNet.version() == version);
  }

  @Override
  public List<Supplier<Network>> provided() {
    return installed.networks;
  }

  private MemorySegment onGpu(long address, long bytes) {
    return client
        .scheduler()
        .exclusively(
            () -> {
              Mapping mapping = space.resolve(address);
              return mapping.pages().view(address - mapping.address(), bytes);
            });
  }

  private Library library(long handle) {
    return loaded.get(Math.toIntExact(handle - 1));
  }
}
