package dev.muster.sim;

import dev.muster.sim.gpu.SimDevices;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.os.Internet;
import dev.muster.sim.os.Linux;
import dev.muster.sim.plugin.SimPlugins;
import dev.muster.sim.process.ReportLog;
import dev.muster.sim.race.Accessor;
import dev.muster.sim.race.RaceDetector;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.verbs.Fabric;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What all the processes of a simulation share. A host comes into being when it is first used. */
final class World {
  /** One host. */
  record Node(Linux linux, SimDevices devices, RaceDetector races) {}

  final Machine machine;
  final Scheduler scheduler;
  final ReportLog journal;
  final Function<String, @Nullable KernelStandIn> standIns;
  final SimPlugins.Installed plugins;
  final Internet internet;
  final Fabric fabric;
  private final List<String> directories;
  private final boolean modelLinks;
  private final Map<Integer, Node> nodes = new TreeMap<>();
  private final Set<List<Throwable>> racingSites = new HashSet<>();
  private final Set<List<Object>> racingStacks = new HashSet<>();

  World(
      Machine machine,
      Scheduler scheduler,
      ReportLog journal,
      Function<String, @Nullable KernelStandIn> standIns,
      SimPlugins.Installed plugins,
      List<String> directories,
      boolean modelLinks) {
    this.modelLinks = modelLinks;
    this.machine = machine;
    this.scheduler = scheduler;
    this.journal = journal;
    this.plugins = plugins;
    this.internet = new Internet(machine, scheduler);
    this.fabric = new Fabric(machine, internet);
    this.standIns = standIns;
    this.directories = List.copyOf(directories);
  }

  Node node(int host) {
    return nodes.computeIfAbsent(
        host,
        _ -> {
          Machine there = machine.onHost(host);
          return new Node(
              new Linux(there, host, directories, internet),
              new SimDevices(there, host, scheduler, modelLinks),
              new RaceDetector(this::report));
        });
  }

  /** Reports two accesses once for each pair of places in the code. */
  private void report(Violation.Kind kind, Accessor earlier, Accessor later) {
    if (!racingSites.add(List.of(earlier.site(), later.site()))) {
      return;
    }
    String other =
        earlier.name().get()
            + (earlier.process().equals(later.process()) ? "" : " in " + earlier.process());
    var first = Violation.Stack.of(other, earlier.site());
    var second = Violation.Stack.of(later.name().get(), later.site());
    if (racingStacks.add(List.of(later.process(), first.frames(), second.frames()))) {
      String message =
          (kind == Violation.Kind.DATA_RACE
                  ? "%s races with %s. Order them with an event or a synchronisation"
                  : "%s reads what %s was to write, but that operation failed. Write the data again before using it")
              .formatted(second.label(), other);
      journal.add(
          new Violation(kind, later.process(), message, scheduler.now(), List.of(first, second)));
    }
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
