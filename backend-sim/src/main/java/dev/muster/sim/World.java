package dev.muster.sim;

import dev.muster.sim.gpu.Devices;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.os.Internet;
import dev.muster.sim.os.Linux;
import dev.muster.sim.plugin.SimPlugins;
import dev.muster.sim.process.Journal;
import dev.muster.sim.sched.Scheduler;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** What all the processes of a simulation share. A host comes into being when it is first used. */
final class World {
  /** One host. */
  record Node(Linux linux, Devices devices) {}

  final Machine machine;
  final Scheduler scheduler;
  final Journal journal = new Journal();
  final Map<String, KernelStandIn> standIns;
  final SimPlugins.Installed plugins;
  final Internet internet;
  private final List<String> directories;
  private final Map<Integer, Node> nodes = new TreeMap<>();

  World(
      Machine machine,
      Scheduler scheduler,
      Map<String, KernelStandIn> standIns,
      SimPlugins.Installed plugins,
      List<String> directories) {
    this.machine = machine;
    this.scheduler = scheduler;
    this.plugins = plugins;
    this.internet = new Internet(machine, scheduler);
    this.standIns = Map.copyOf(standIns);
    this.directories = List.copyOf(directories);
  }

  Node node(int host) {
    return nodes.computeIfAbsent(
        host,
        _ -> {
          Machine there = machine.onHost(host);
          return new Node(new Linux(there, host, directories, internet), new Devices(there, host));
        });
  }

  List<Held> names() {
    return nodes.values().stream().flatMap(node -> node.linux.names()).toList();
  }

  List<Long> freeDeviceMemory() {
    return IntStream.range(0, machine.hosts().size())
        .boxed()
        .flatMap(host -> node(host).devices.freeBytes())
        .toList();
  }
}
