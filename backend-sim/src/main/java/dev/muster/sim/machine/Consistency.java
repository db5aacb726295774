package dev.muster.sim.machine;

import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;

/** The rules that hold between the parts of a machine. */
final class Consistency {
  private Consistency() {}

  static void checkNuma(List<NumaNode> nodes) {
    Set<Integer> ids = new HashSet<>();
    BitSet cpus = new BitSet();
    for (NumaNode node : nodes) {
      Require.that(ids.add(node.id()), "there are two NUMA nodes numbered " + node.id());
      for (int cpu : node.cpus()) {
        Require.that(!cpus.get(cpu), "CPU " + cpu + " is in two NUMA nodes");
        cpus.set(cpu);
      }
    }
    Require.that(!cpus.isEmpty(), "a host needs a NUMA node with a CPU");
  }

  static void checkGpus(List<Gpu> gpus, Wiring wiring) {
    Require.within("the number of GPUs", gpus.size(), 0, Machine.MAX_GPUS);
    Require.that(
        wiring.connections().size() == gpus.size(),
        "the links are for " + wiring.connections().size() + " GPUs, but there are " + gpus.size());
    Set<UUID> uuids = new HashSet<>();
    Map<String, Gpu> byAddress = new HashMap<>();
    Map<Integer, Gpu> byIndex = new HashMap<>();
    for (Gpu gpu : gpus) {
      Require.that(uuids.add(gpu.uuid()), "two GPUs have the UUID " + gpu.uuid());
      Gpu twin = byAddress.putIfAbsent(gpu.busId(), gpu);
      Require.that(
          twin == null || twin.nvmlIndex() == gpu.nvmlIndex(),
          "two GPUs are at "
              + gpu.busId()
              + "; only parts of one GPU, with one NVML index, share an address");
      Gpu namesake = byIndex.putIfAbsent(gpu.nvmlIndex(), gpu);
      Require.that(
          namesake == null || namesake.busId().equals(gpu.busId()),
          "two GPUs have the NVML index " + gpu.nvmlIndex());
    }
  }

  static void checkContainers(List<Container> containers, int gpus) {
    Require.that(
        !containers.isEmpty() && containers.getFirst().name().equals(Container.HOST),
        "the first container must be the host");
    Set<String> names = new HashSet<>();
    for (Container container : containers) {
      Require.that(names.add(container.name()), "two containers are named " + container.name());
      for (int gpu : container.devices().orElse(List.of())) {
        Require.that(
            gpu >= 0 && gpu < gpus,
            "container " + container.name() + " allows GPU " + gpu + ", but there are " + gpus);
      }
    }
  }

  static void checkProcesses(
      ProcessSetup usual,
      Map<Integer, ProcessSetup> particular,
      List<Container> containers,
      int hosts) {
    particular.keySet().forEach(n -> Require.within("a process's number", n, 0, Long.MAX_VALUE));
    for (ProcessSetup setup :
        Stream.concat(Stream.of(usual), particular.values().stream()).toList()) {
      container(containers, setup.container());
      Require.within("a process's host", setup.host().orElse(0), 0, hosts - 1L);
    }
  }

  static void checkUnlikeHost(
      Machine unlike,
      List<Host> hosts,
      List<Container> containers,
      ProcessSetup usual,
      Map<Integer, ProcessSetup> particular) {
    Require.that(
        unlike.unlikeHosts().isEmpty()
            && unlike.hosts().equals(hosts)
            && unlike.containers().equals(containers)
            && unlike.defaultProcess().equals(usual)
            && unlike.processes().equals(particular),
        "a host may differ in its hardware, software and files, but not in containers or processes");
  }

  static Container container(List<Container> containers, String name) {
    for (Container container : containers) {
      if (container.name().equals(name)) {
        return container;
      }
    }
    throw new IllegalArgumentException(
        "there is no container '"
            + name
            + "'; there are "
            + containers.stream().map(Container::name).toList());
  }
}
