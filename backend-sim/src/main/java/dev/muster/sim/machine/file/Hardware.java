package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.PeerAccess;
import dev.muster.sim.machine.Wiring;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * What a topology from another tool tells of one host, before the gaps that they all share are
 * filled.
 */
record Hardware(
    String name,
    List<NumaNode> numaNodes,
    List<Gpu> gpus,
    Matrix<Connection> connections,
    boolean nvSwitch,
    List<Nic> nics,
    Optional<CudaDriver> driver,
    List<String> assumptions) {
  static final String MODEL_ASSUMED =
      "The GPUs' model is not stated: each is given 16 GiB and compute capability 8.0.";
  static final String AMD_ASSUMED =
      "These are AMD's GPUs: they are simulated as CUDA devices, with xGMI links as NVLinks.";

  private static final int ASSUMED_CPUS = 16;

  Described describe(List<PeerTable> peers) {
    List<String> assumed = new ArrayList<>(assumptions);
    Wiring wiring =
        new Wiring(connections, nvSwitch, Matrix.of(gpus.size(), this::likelyAccess), nics);
    Machine machine =
        Machine.of(name, 0)
            .withNumaNodes(withCpus(assumed))
            .withGpus(gpus, wiring)
            .withEveryGpu(gpu -> nvSwitch ? gpu.withPeerBudget(Machine.MAX_GPUS) : gpu);
    peers.forEach(table -> table.checkSize(machine));
    if (leavesPeerAccessOpen(peers)) {
      assumed.add(
          "Peer access is not stated: it is taken to work except between GPUs joined only by SYS."
              + " The output of `nvidia-smi topo -p2p r` would settle it.");
    }
    assumed.add(
        driver.isPresent()
            ? "A working NVML and no container are assumed."
            : "The software is not stated: CUDA %s, a working NVML and no container are assumed."
                .formatted(machine.driver().versionText()));
    return PeerTable.apply(
        peers, new Described(driver.map(machine::withDriver).orElse(machine), assumed));
  }

  private PeerAccess likelyAccess(int a, int b) {
    return connections.at(a, b).equals(Connection.over(PciePath.SYS))
        ? PeerAccess.NONE
        : PeerAccess.WORKS;
  }

  private boolean leavesPeerAccessOpen(List<PeerTable> peers) {
    for (int a = 0; a < gpus.size(); a++) {
      for (int b = 0; b < a; b++) {
        if (PeerTable.verdict(peers, a, b, connections.at(a, b)).isEmpty()) {
          return true;
        }
      }
    }
    return false;
  }

  /** Gives each CPU to the first node that claims it, and makes some up if none is known. */
  private List<NumaNode> withCpus(List<String> assumed) {
    Map<Integer, List<Integer>> cpusByNode = new TreeMap<>();
    Set<Integer> taken = new HashSet<>();
    for (NumaNode node : numaNodes) {
      List<Integer> cpus = cpusByNode.computeIfAbsent(node.id(), _ -> new ArrayList<>());
      node.cpus().stream().filter(taken::add).forEach(cpus::add);
    }
    List<NumaNode> nodes = new ArrayList<>();
    int each = Math.min(ASSUMED_CPUS, NumaNode.MAX_CPUS / cpusByNode.size());
    cpusByNode.forEach(
        (id, cpus) ->
            nodes.add(
                taken.isEmpty()
                    ? NumaNode.of(id, nodes.size() * each, each)
                    : new NumaNode(id, cpus)));
    if (taken.isEmpty()) {
      assumed.add("The CPUs are not stated: each NUMA node is given " + each + ".");
    }
    return nodes;
  }
}
