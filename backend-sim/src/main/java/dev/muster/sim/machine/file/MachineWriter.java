package dev.muster.sim.machine.file;

import com.google.gson.GsonBuilder;
import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Host;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumberList;
import dev.muster.sim.machine.PcieLink;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.PeerAccess;
import dev.muster.sim.machine.ProcessSetup;
import dev.muster.sim.machine.Speeds;
import dev.muster.sim.machine.Wiring;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Writes Muster's own machine file, leaving out faults and changes that the machine has none of.
 */
final class MachineWriter {
  private MachineWriter() {}

  /** An object whose keys stay in order. */
  private static final class Json {
    private final Map<String, Object> members = new LinkedHashMap<>();

    Json put(String key, Object value) {
      members.put(key, value);
      return this;
    }

    Json unless(Object usual, String key, Object value) {
      return value.equals(usual) ? this : put(key, value);
    }
  }

  static String write(Machine machine) {
    Json file =
        new Json()
            .put(MachineReader.VERSION_KEY, MachineReader.VERSION)
            .put("name", machine.name());
    withHardwareAndSoftware(file, machine)
        .unless(1, "hosts", hosts(machine))
        .unless(Map.of(), "containers", containers(machine.containers()))
        .unless(Map.of(), "processes", processes(machine));
    return new GsonBuilder().setPrettyPrinting().disableHtmlEscaping().create().toJson(file.members)
        + "\n";
  }

  private static Json withHardwareAndSoftware(Json json, Machine machine) {
    Wiring wiring = machine.wiring();
    return json.put(
            "numaNodes",
            each(
                machine.numaNodes(),
                node ->
                    new Json().put("id", node.id()).put("cpus", NumberList.format(node.cpus()))))
        .put("gpus", each(machine.gpus(), MachineWriter::gpu))
        .put("links", links(machine))
        .unless(Map.of(), "linkSpeeds", figures(wiring.connections(), Connection::speed))
        .unless(Map.of(), "linkLatencies", figures(wiring.connections(), Connection::latency))
        .unless(false, "nvSwitch", wiring.nvSwitch())
        .put("peerAccess", peerAccess(wiring.peerAccess()))
        .unless(List.of(), "nics", each(wiring.nics(), MachineWriter::nic))
        .put("driver", driver(machine.driver()))
        .put("nvml", Spelling.of(machine.nvml()))
        .put("limits", limits(machine.limits()))
        .unless(Map.of(), "files", machine.files());
  }

  private static <T> List<Map<String, Object>> each(List<T> items, Function<T, Json> write) {
    return items.stream().map(item -> write.apply(item).members).toList();
  }

  private static Object hosts(Machine machine) {
    List<Json> entries = new ArrayList<>();
    for (Host host : machine.hosts()) {
      Host usual = Host.numbered(entries.size());
      Json entry =
          new Json()
              .unless(usual.name(), "name", host.name())
              .unless(usual.bootId().toString(), "bootId", host.bootId().toString());
      Machine unlike = machine.unlikeHosts().get(entries.size());
      entries.add(unlike == null ? entry : withHardwareAndSoftware(entry, unlike));
    }
    return entries.stream().allMatch(entry -> entry.members.isEmpty())
        ? entries.size()
        : each(entries, entry -> entry);
  }

  private static Json gpu(Gpu gpu) {
    return new Json()
        .put("name", gpu.name())
        .put("uuid", gpu.uuid().toString())
        .put("busId", gpu.busId())
        .put("nvmlIndex", gpu.nvmlIndex())
        .put("memory", size(gpu.memoryBytes()))
        .put("multiprocessors", gpu.multiprocessors())
        .put("computeCapability", gpu.computeMajor() + "." + gpu.computeMinor())
        .put("numaNode", gpu.numaNode())
        .unless("default", "computeMode", Spelling.of(gpu.computeMode()))
        .unless(false, "mig", gpu.mig())
        .unless(false, "lost", gpu.lost())
        .unless(Gpu.USUAL_PEER_BUDGET, "peerBudget", gpu.peerBudget())
        .unless(0, "peersInUse", gpu.peersInUse())
        .unless("works", "cuMemHost", Spelling.of(gpu.cuMemHost()))
        .unless(Map.of(), "attributes", gpu.attributes())
        .unless(Map.of(), "speeds", speeds(gpu.speeds()))
        .unless(Map.of(), "pcie", gpu.pcie().map(MachineWriter::pcie).orElse(Map.of()))
        .unless(true, "ecc", gpu.ecc())
        .unless(0, "nvLinksDown", gpu.nvLinksDown())
        .unless(List.of(), "faults", gpu.faults().stream().map(Spelling::of).toList());
  }

  private static Map<String, Object> speeds(Speeds speeds) {
    return new Json()
        .unless(0.0, "memory", speeds.memory())
        .unless(0.0, "hostLink", speeds.hostLink())
        .unless(0.0, "nvLink", speeds.nvLink())
        .members;
  }

  private static Map<String, Object> pcie(PcieLink link) {
    return new Json()
        .put("maxGeneration", link.maxGeneration())
        .put("maxWidth", link.maxWidth())
        .unless(link.maxGeneration(), "generation", link.generation())
        .unless(link.maxWidth(), "width", link.width())
        .members;
  }

  private static Map<String, Object> figures(
      Matrix<Connection> connections, ToDoubleFunction<Connection> figure) {
    Json pairs = new Json();
    for (int a = 0; a < connections.size(); a++) {
      for (int b = a + 1; b < connections.size(); b++) {
        pairs.unless(0.0, a + "," + b, figure.applyAsDouble(connections.at(a, b)));
      }
    }
    return pairs.members;
  }

  private static List<String> links(Machine machine) {
    List<Gpu> gpus = machine.gpus();
    Matrix<String> words =
        Matrix.of(
            gpus.size(),
            (a, b) -> {
              Connection link = machine.wiring().connections().at(a, b);
              boolean plain =
                  link.nvLinks() == 0
                      || link.pcie() == LinkWords.likelyPath(gpus.get(a), gpus.get(b));
              return plain ? link.label() : link.label() + "/" + link.pcie();
            });
    return words.rows().stream().map(row -> String.join(" ", row)).toList();
  }

  /** For each GPU, the peers that it cannot simply reach. */
  private static Object peerAccess(Matrix<PeerAccess> access) {
    Json pairs = new Json();
    for (int gpu = 0; gpu < access.size(); gpu++) {
      List<PeerAccess> row = access.rows().get(gpu);
      for (PeerAccess kind : EnumSet.complementOf(EnumSet.of(PeerAccess.WORKS))) {
        List<Integer> peers =
            IntStream.range(0, row.size()).filter(peer -> row.get(peer) == kind).boxed().toList();
        if (!peers.isEmpty()) {
          pairs.put(gpu + ">" + NumberList.format(peers), Spelling.of(kind));
        }
      }
    }
    return pairs.members.isEmpty() ? Spelling.of(PeerAccess.WORKS) : pairs.members;
  }

  private static Json nic(Nic nic) {
    return new Json()
        .put("name", nic.name())
        .put("paths", nic.paths().stream().map(PciePath::name).collect(Collectors.joining(" ")));
  }

  private static Map<String, Object> driver(CudaDriver driver) {
    return new Json()
        .put("version", driver.versionText())
        .put("release", driver.release())
        .unless("working", "state", Spelling.of(driver.state()))
        .unless(Set.of(), "missingSymbols", driver.missingSymbols())
        .members;
  }

  private static Map<String, Object> limits(Limits limits) {
    return new Json()
        .put("descriptors", limits.descriptors())
        .put("lockedMemory", size(limits.lockedBytes()))
        .put("hugePages", limits.hugePages())
        .put("hugePageSize", size(limits.hugePageBytes()))
        .members;
  }

  private static Map<String, Object> containers(List<Container> containers) {
    Json all = new Json();
    for (Container container : containers) {
      String name = container.name();
      Container usual = name.equals(Container.HOST) ? Container.host() : Container.isolated(name);
      Json json =
          new Json()
              .unless(usual.hostname().orElse(""), "hostname", container.hostname().orElse(""))
              .unless(name, "networkNamespace", container.networkNamespace())
              .unless(name, "pidNamespace", container.pidNamespace())
              .unless(name, "ipcNamespace", container.ipcNamespace())
              .unless(name, "shmVolume", container.shmVolume())
              .put("shmSize", size(container.shmBytes()))
              .unless(List.of(), "sharedDirectories", container.sharedDirectories())
              .unless(false, "memfdRefused", container.memfdRefused());
      container.devices().ifPresent(devices -> json.put("devices", NumberList.format(devices)));
      if (!container.equals(Container.host())) {
        all.put(name, json.members);
      }
    }
    return all.members;
  }

  private static Map<String, Object> processes(Machine machine) {
    Json all =
        new Json().unless(Map.of(), "all", process(machine.defaultProcess(), ProcessSetup.PLAIN));
    machine
        .processes()
        .forEach(
            (number, setup) ->
                all.put(number.toString(), process(setup, machine.defaultProcess())));
    return all.members;
  }

  private static Map<String, Object> process(ProcessSetup setup, ProcessSetup usual) {
    boolean inherits =
        setup.environment().keySet().containsAll(usual.environment().keySet())
            && (setup.host().isPresent() || usual.host().isEmpty());
    return new Json()
        .unless(true, "inherit", inherits)
        .unless(inherits ? usual.container() : Container.HOST, "container", setup.container())
        .unless(-1, "host", setup.host().orElse(-1))
        .unless(Map.of(), "environment", setup.environment())
        .members;
  }

  private static Object size(long bytes) {
    int power = bytes == 0 ? 0 : Math.min(Long.numberOfTrailingZeros(bytes) / 10, 4);
    if (bytes == Limits.UNLIMITED) {
      return "unlimited";
    }
    return power == 0 ? bytes : Long.toString(bytes >> (10 * power)) + "KMGT".charAt(power - 1);
  }
}
