package dev.muster.sim.machine;

import dev.muster.Internal;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * All that the simulator models: one or more hosts, and how processes are started on them. The
 * hosts are alike, unless {@link #withHost} changes one; every other change is made to all of them.
 * A machine is immutable, and is its own builder:
 *
 * {@snippet :
 * Machine machine =
 *     Machine.preset("pcie-8")
 *         .withDriver(CudaDriver.of(12020))
 *         .withWiring(wiring -> wiring.withPeerAccess(0, 1, PeerAccess.WRITES_DROPPED))
 *         .withContainer(Container.isolated("job").withDevices(List.of(0, 1)))
 *         .withEveryProcess(process -> process.withContainer("job"));
 * }
 *
 * <p>Each step and question is checked, and one that makes no sense throws {@link
 * IllegalArgumentException}.
 *
 * @param name what reports call it
 * @param hosts the computers
 * @param numaNodes each host's NUMA nodes
 * @param gpus each host's CUDA devices, in the order of their ordinals where nothing is hidden
 * @param wiring how they are joined
 * @param driver the CUDA driver
 * @param nvml the state of NVML
 * @param limits what the operating system allows
 * @param files the text of files that every process can read, by absolute path
 * @param containers where processes can run; the first is {@link Container#HOST}
 * @param defaultProcess how a process is started unless {@code processes} says otherwise
 * @param processes how particular processes are started, numbered from 0 in order of creation
 * @param unlikeHosts by their place in {@code hosts}, the hosts that differ: see {@link #onHost}
 */
public record Machine(
    String name,
    List<Host> hosts,
    List<NumaNode> numaNodes,
    List<Gpu> gpus,
    Wiring wiring,
    CudaDriver driver,
    NvmlState nvml,
    Limits limits,
    Map<String, String> files,
    List<Container> containers,
    ProcessSetup defaultProcess,
    Map<Integer, ProcessSetup> processes,
    Map<Integer, Machine> unlikeHosts) {
  /** The most GPUs in a host. */
  public static final int MAX_GPUS = 1024;

  /** The most hosts. */
  public static final int MAX_HOSTS = 65_536;

  /** Checks that the parts agree. */
  @Internal
  public Machine {
    hosts = List.copyOf(hosts);
    numaNodes = List.copyOf(numaNodes);
    gpus = List.copyOf(gpus);
    files = Require.sorted(files);
    containers = List.copyOf(containers);
    processes = Require.sorted(processes);
    Require.within("the number of hosts", hosts.size(), 1, MAX_HOSTS);
    files.keySet().forEach(Require::absolute);
    Consistency.checkNuma(numaNodes);
    Consistency.checkGpus(gpus, wiring);
    Consistency.checkContainers(containers, gpus.size());
    Consistency.checkProcesses(defaultProcess, processes, containers, hosts.size());
    unlikeHosts = Require.sorted(unlikeHosts);
    for (Map.Entry<Integer, Machine> unlike : unlikeHosts.entrySet()) {
      Require.within("a host's number", unlike.getKey(), 0, hosts.size() - 1L);
      Consistency.checkUnlikeHost(unlike.getValue(), hosts, containers, defaultProcess, processes);
    }
  }

  /** One healthy host whose GPUs, of which there may be none, reach each other over PCIe. */
  public static Machine of(String name, int gpus) {
    Wiring wiring = Wiring.uniform(gpus, Connection.over(PciePath.PHB));
    return new Machine(
        name,
        List.of(Host.numbered(0)),
        List.of(NumaNode.of(0, 0, 16)),
        IntStream.range(0, gpus).mapToObj(Gpu::numbered).toList(),
        wiring,
        CudaDriver.of(13000),
        NvmlState.WORKING,
        Limits.DEFAULTS,
        Map.of(),
        List.of(Container.host()),
        ProcessSetup.PLAIN,
        Map.of(),
        Map.of());
  }

  /** One of {@link #presetNames}. */
  public static Machine preset(String name) {
    return Presets.named(name);
  }

  /** The names of the well-known machines. */
  public static List<String> presetNames() {
    return Presets.NAMES;
  }

  /** The machine in which every host is like this one. */
  public Machine onHost(int host) {
    Require.within("a host's number", host, 0, hosts.size() - 1L);
    return unlikeHosts.containsKey(host) ? unlikeHosts.get(host) : withUnlikeHosts(Map.of());
  }

  /** A GPU's UUID on one of the hosts. Beyond the first host it is derived from the stated one. */
  public UUID uuid(int host, int gpu) {
    Machine there = onHost(host);
    there.requireGpu(gpu);
    UUID first = there.gpus.get(gpu).uuid();
    return host == 0
        ? first
        : UUID.nameUUIDFromBytes((first + " on " + host).getBytes(StandardCharsets.UTF_8));
  }

  /** What {@code cuDeviceGetAttribute} answers, or nothing if this driver does not know it. */
  @Internal
  public OptionalInt attribute(int gpu, int attribute) {
    Integer stated = gpus.get(gpu).attributes().get(attribute);
    return stated != null
        ? OptionalInt.of(stated)
        : DriverHistory.attribute(attribute, gpus.get(gpu), driver.version(), wiring.nvSwitch());
  }

  /** The CPUs near a GPU: those of its NUMA node, or all if it has none with CPUs. */
  public List<Integer> nearbyCpus(int gpu) {
    requireGpu(gpu);
    return numaNodes.stream()
        .filter(node -> node.id() == gpus.get(gpu).numaNode() && !node.cpus().isEmpty())
        .map(NumaNode::cpus)
        .findFirst()
        .orElseGet(this::cpus);
  }

  /** All of a host's CPUs, ascending. */
  public List<Integer> cpus() {
    return numaNodes.stream().flatMap(node -> node.cpus().stream()).sorted().toList();
  }

  /** A GPU's NVLinks that are up, by link number. */
  @Internal
  public List<NvLink> nvLinks(int gpu) {
    List<Connection> row = wiring.connections().rows().get(gpu);
    if (wiring.nvSwitch()) {
      int count = row.stream().mapToInt(Connection::nvLinks).max().orElse(0);
      return Collections.nCopies(count, new NvLink("FFFF:FF:FF.0", true));
    }
    List<NvLink> links = new ArrayList<>();
    for (int peer = 0; peer < row.size(); peer++) {
      links.addAll(
          Collections.nCopies(row.get(peer).nvLinks(), new NvLink(gpus.get(peer).busId(), false)));
    }
    return List.copyOf(links);
  }

  /** The container of this name. */
  public Container container(String name) {
    return Consistency.container(containers, name);
  }

  /** How the process with this number is started. */
  public ProcessSetup process(int number) {
    Require.within("a process's number", number, 0, Long.MAX_VALUE);
    return processes.getOrDefault(number, defaultProcess);
  }

  /** What a process that is started so sees. */
  @Internal
  public ProcessView view(ProcessSetup setup) {
    return ProcessView.of(unlikeHosts.getOrDefault(setup.host().orElse(0), this), setup);
  }

  /** A copy of this name. */
  public Machine withName(String name) {
    return edit(draft -> draft.name = name);
  }

  /** A copy with these hosts. */
  public Machine withHosts(List<Host> hosts) {
    return edit(draft -> draft.hosts = hosts);
  }

  /** A copy with this many hosts, each with its own name and boot id. */
  public Machine withHosts(int count) {
    Require.within("the number of hosts", count, 1, MAX_HOSTS);
    return withHosts(IntStream.range(0, count).mapToObj(Host::numbered).toList());
  }

  /** A copy in which one host's hardware, software or files are changed. */
  public Machine withHost(int host, UnaryOperator<Machine> change) {
    Machine before = onHost(host);
    Machine changed = change.apply(before);
    if (changed.equals(before)) {
      return this;
    }
    Map<Integer, Machine> unlike = Require.put(unlikeHosts, host, changed.withName(name));
    unlike.remove(host, withUnlikeHosts(Map.of()));
    return withUnlikeHosts(unlike);
  }

  /** A copy with these NUMA nodes. */
  public Machine withNumaNodes(List<NumaNode> numaNodes) {
    return edit(draft -> draft.numaNodes = numaNodes);
  }

  /** A copy with other GPUs, joined so. */
  public Machine withGpus(List<Gpu> gpus, Wiring wiring) {
    return edit(
        draft -> {
          draft.gpus = gpus;
          draft.wiring = wiring;
        });
  }

  /** A copy with one GPU changed. */
  public Machine withGpu(int gpu, UnaryOperator<Gpu> change) {
    return onEveryHost(
        host -> {
          host.requireGpu(gpu);
          List<Gpu> changed = new ArrayList<>(host.gpus);
          changed.set(gpu, change.apply(changed.get(gpu)));
          return host.withGpus(changed, host.wiring);
        });
  }

  /** A copy with every GPU changed. */
  public Machine withEveryGpu(UnaryOperator<Gpu> change) {
    return edit(draft -> draft.gpus = draft.gpus.stream().map(change).toList());
  }

  /** A copy in which a GPU gives way to equal MIG slices, which have no peer access. */
  public Machine withMigSlices(int gpu, int slices) {
    return onEveryHost(host -> MigSlices.split(host, gpu, slices));
  }

  /** A copy with the wiring changed. */
  public Machine withWiring(UnaryOperator<Wiring> change) {
    return edit(draft -> draft.wiring = change.apply(draft.wiring));
  }

  /** A copy with this driver. */
  public Machine withDriver(CudaDriver driver) {
    return edit(draft -> draft.driver = driver);
  }

  /** A copy with NVML in this state. */
  public Machine withNvml(NvmlState nvml) {
    return edit(draft -> draft.nvml = nvml);
  }

  /** A copy with these limits. */
  public Machine withLimits(Limits limits) {
    return edit(draft -> draft.limits = limits);
  }

  /** A copy with a file, such as {@code /etc/nccl.conf}. */
  public Machine withFile(String path, String text) {
    return edit(draft -> draft.files = Require.put(draft.files, path, text));
  }

  /** A copy with this container, in place of any of the same name. */
  public Machine withContainer(Container container) {
    Map<String, Container> byName = new LinkedHashMap<>();
    containers.forEach(each -> byName.put(each.name(), each));
    byName.put(container.name(), container);
    return edit(draft -> draft.containers = List.copyOf(byName.values()));
  }

  /** A copy with one process started differently. */
  public Machine withProcess(int number, UnaryOperator<ProcessSetup> change) {
    return edit(
        draft -> draft.processes = Require.put(processes, number, change.apply(process(number))));
  }

  /** A copy with every process started differently. */
  public Machine withEveryProcess(UnaryOperator<ProcessSetup> change) {
    Map<Integer, ProcessSetup> changed = new TreeMap<>(processes);
    changed.replaceAll((_, setup) -> change.apply(setup));
    return edit(
        draft -> {
          draft.defaultProcess = change.apply(defaultProcess);
          draft.processes = changed;
        });
  }

  private void requireGpu(int gpu) {
    Require.within("a GPU's number", gpu, 0, gpus.size() - 1L);
  }

  private Machine edit(Consumer<Draft> change) {
    return onEveryHost(host -> host.copy(change, Map.of()));
  }

  private Machine onEveryHost(UnaryOperator<Machine> change) {
    Machine usual = change.apply(withUnlikeHosts(Map.of()));
    Map<Integer, Machine> unlike = new TreeMap<>(unlikeHosts).headMap(usual.hosts.size());
    unlike.replaceAll((_, host) -> change.apply(host));
    unlike.values().removeIf(usual::equals);
    return usual.withUnlikeHosts(unlike);
  }

  private Machine withUnlikeHosts(Map<Integer, Machine> unlike) {
    return unlike.isEmpty() && unlikeHosts.isEmpty() ? this : copy(_ -> {}, unlike);
  }

  private Machine copy(Consumer<Draft> change, Map<Integer, Machine> unlike) {
    Draft draft = new Draft();
    change.accept(draft);
    return new Machine(
        draft.name,
        draft.hosts,
        draft.numaNodes,
        draft.gpus,
        draft.wiring,
        draft.driver,
        draft.nvml,
        draft.limits,
        draft.files,
        draft.containers,
        draft.defaultProcess,
        draft.processes,
        unlike);
  }

  private final class Draft {
    String name = Machine.this.name;
    List<Host> hosts = Machine.this.hosts;
    List<NumaNode> numaNodes = Machine.this.numaNodes;
    List<Gpu> gpus = Machine.this.gpus;
    Wiring wiring = Machine.this.wiring;
    CudaDriver driver = Machine.this.driver;
    NvmlState nvml = Machine.this.nvml;
    Limits limits = Machine.this.limits;
    Map<String, String> files = Machine.this.files;
    List<Container> containers = Machine.this.containers;
    ProcessSetup defaultProcess = Machine.this.defaultProcess;
    Map<Integer, ProcessSetup> processes = Machine.this.processes;
  }
}
