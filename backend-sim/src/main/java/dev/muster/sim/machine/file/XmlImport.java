package dev.muster.sim.machine.file;

import dev.muster.platform.DeviceAttribute;
import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.file.PciTree.Element;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** Turns an NCCL or RCCL topology file into hardware. */
final class XmlImport {
  private static final int MAX_NICS = 1024;

  /** Of NVIDIA, AMD, or not stated. Others' display controllers are a server's console. */
  private static final Set<String> GPU_VENDORS = Set.of("0x10de", "0x1002", "");

  private record Product(String name, long gibibytes, int multiprocessors, int sm) {}

  /** By PCI device id. */
  private static final Map<String, Product> PRODUCTS =
      Map.of(
          "0x1db1", new Product("Tesla V100-SXM2-16GB", 16, 80, 70),
          "0x1db5", new Product("Tesla V100-SXM2-32GB", 32, 80, 70),
          "0x20b0", new Product("NVIDIA A100-SXM4-40GB", 40, 108, 80),
          "0x20b2", new Product("NVIDIA A100-SXM4-80GB", 80, 108, 80),
          "0x20b5", new Product("NVIDIA A100 80GB PCIe", 80, 108, 80),
          "0x2330", new Product("NVIDIA H100 80GB HBM3", 80, 132, 90),
          "0x2335", new Product("NVIDIA H200", 140, 132, 90),
          "0x2901", new Product("NVIDIA B200", 179, 148, 100));

  /** Where a device is: under a CPU and behind switches, outermost first. */
  private record Place(Element cpu, List<Element> switches) {
    PciePath pathTo(Place other) {
      if (!cpu.equals(other.cpu)) {
        return PciePath.SYS;
      } else if (switches.isEmpty()
          || other.switches.isEmpty()
          || !switches.getFirst().equals(other.switches.getFirst())) {
        return PciePath.PHB;
      }
      return switches.equals(other.switches) ? PciePath.PIX : PciePath.PXB;
    }
  }

  private final PciTree tree;
  private final Set<String> assumed = new LinkedHashSet<>();
  private final List<String> hosts;

  private XmlImport(PciTree tree) {
    this.tree = tree;
    this.hosts =
        tree.named("cpu").stream()
            .map(cpu -> cpu.get("host_hash"))
            .filter(hash -> !hash.isEmpty())
            .distinct()
            .toList();
  }

  static Hardware read(PciTree tree) {
    return new XmlImport(tree).hardware();
  }

  private Hardware hardware() {
    List<Element> devices = gpuDevices();
    boolean numbered = hasDistinctNumbers(devices);
    if (numbered) {
      devices.sort(Comparator.comparing(pci -> number(pci).orElseThrow()));
    } else {
      devices.sort(Comparator.comparing(XmlLinks::address));
      assumed.add("The GPUs are not numbered: they are taken in the order of their PCI addresses.");
    }
    List<Place> places = devices.stream().map(this::place).toList();
    List<Gpu> gpus = new ArrayList<>();
    for (Element pci : devices) {
      Gpu gpu = gpu(pci, gpus.size());
      gpus.add(numbered ? gpu.withNvmlIndex(number(pci).orElseThrow()) : gpu);
    }
    XmlLinks links = new XmlLinks(tree, devices, assumed);
    Matrix<Connection> connections =
        Matrix.of(
            gpus.size(),
            (a, b) ->
                a.equals(b)
                    ? Connection.SELF
                    : new Connection(links.between(a, b), places.get(a).pathTo(places.get(b))));
    if (hosts.size() > 1) {
      assumed.add("The file has " + hosts.size() + " hosts: all are taken to be like the first.");
    }
    return new Hardware(
        tree.source().stem(),
        Math.clamp(hosts.size(), 1, Machine.MAX_HOSTS),
        onFirstHost("cpu").stream().map(this::numaNode).toList(),
        gpus,
        connections,
        links.hasSwitches(),
        nics(places),
        List.copyOf(assumed));
  }

  private List<Element> onFirstHost(String name) {
    List<Element> found = new ArrayList<>();
    for (Element element : tree.named(name)) {
      String host = element.ancestors("cpu").stream().findFirst().orElse(element).get("host_hash");
      if (host.isEmpty() || hosts.isEmpty() || host.equals(hosts.getFirst())) {
        found.add(element);
      }
    }
    return found;
  }

  private List<Element> gpuDevices() {
    for (Element gpu : tree.named("gpu")) {
      if (gpu.parent == null
          || !gpu.parent.name.equals("pci")
          || gpu.parent.child("gpu").orElseThrow() != gpu) {
        throw tree.error(
            gpu,
            "the file does not say where this GPU is. Put it in a <pci> element of its own, under its <cpu>.");
      }
    }
    List<Element> all = onFirstHost("pci");
    List<Element> devices = new ArrayList<>(all.stream().filter(XmlImport::isGpu).toList());
    if (devices.isEmpty()) {
      throw tree.source()
          .error(
              (all.isEmpty() ? tree.elements() : all).getFirst().line,
              "the file does not say where the GPUs are: none of its "
                  + all.size()
                  + " <pci> elements has a <gpu> in it or a GPU's class, such as 0x030200. Give the file that NCCL writes"
                  + " to NCCL_TOPO_DUMP_FILE on that machine, or the output of `nvidia-smi topo -m`.");
    } else if (devices.size() > Machine.MAX_GPUS) {
      throw tree.source().tooManyGpus(devices.get(Machine.MAX_GPUS).line);
    }
    if (all.stream().anyMatch(pci -> pci.get("class").isEmpty() && pci.children.isEmpty())) {
      assumed.add("Some <pci> elements do not say what they are: they are left out.");
    }
    return devices;
  }

  private static boolean isGpu(Element pci) {
    return pci.child("gpu").isPresent()
        || (pci.get("class").startsWith("0x03")
            && GPU_VENDORS.contains(pci.get("vendor").toLowerCase(Locale.ROOT)));
  }

  private Optional<Integer> number(Element pci) {
    return pci.child("gpu")
        .flatMap(gpu -> tree.number(gpu, "dev", -1, 999_999))
        .filter(dev -> dev >= 0);
  }

  private boolean hasDistinctNumbers(List<Element> devices) {
    return devices.stream().flatMap(pci -> number(pci).stream()).distinct().count()
        == devices.size();
  }

  private Place place(Element device) {
    List<Element> cpus = device.ancestors("cpu");
    if (cpus.isEmpty()) {
      throw tree.error(
          device, "the file does not say where this device is. Put it under its <cpu>.");
    }
    return new Place(cpus.getFirst(), device.ancestors("pci"));
  }

  private Gpu gpu(Element pci, int ordinal) {
    Gpu gpu = Gpu.numbered(ordinal).withNumaNode(nodeId(place(pci).cpu()));
    try {
      gpu = gpu.withBusId(XmlLinks.address(pci));
    } catch (IllegalArgumentException e) {
      throw tree.error(
          pci,
          "the file does not say where this GPU is: its busid is "
              + Source.quote(pci.get("busid"))
              + ". Give one like 0000:07:00.0.");
    }
    Element details = pci.child("gpu").orElse(pci);
    boolean amd = !details.get("gcn").isEmpty() || pci.get("vendor").equals("0x1002");
    Product product = amd ? null : PRODUCTS.get(pci.get("device").toLowerCase(Locale.ROOT));
    Optional<Integer> sm = amd ? Optional.empty() : tree.number(details, "sm", 10, 999);
    if (product != null) {
      gpu =
          gpu.withName(product.name())
              .withMemoryBytes(product.gibibytes() << 30)
              .withMultiprocessors(product.multiprocessors());
      sm = sm.or(() -> Optional.of(product.sm()));
      assumed.add(
          "Memory is not stated: PCI device "
              + pci.get("device")
              + " is taken for "
              + product.name()
              + " with "
              + product.gibibytes()
              + " GiB.");
    } else {
      assumed.add(
          "Memory is not stated: each GPU is given 16 GiB"
              + (sm.isEmpty() ? " and compute capability 8.0." : "."));
    }
    if (amd) {
      assumed.add(
          "These are AMD's GPUs: they are simulated as CUDA devices, with xGMI links as NVLinks.");
    }
    gpu = sm.isPresent() ? gpu.withComputeCapability(sm.get() / 10, sm.get() % 10) : gpu;
    return details.get("gdr").equals("0")
        ? gpu.withAttribute(DeviceAttribute.GPU_DIRECT_RDMA_SUPPORTED, 0)
        : gpu;
  }

  private int nodeId(Element cpu) {
    return Math.max(0, tree.number(cpu, "numaid", -1, NumaNode.MAX_ID).orElse(0));
  }

  private NumaNode numaNode(Element cpu) {
    String mask = cpu.get("affinity").replace(",", "");
    if (mask.length() > NumaNode.MAX_CPUS / 4 || !mask.matches("[0-9a-fA-F]*+")) {
      throw tree.error(
          cpu,
          "its affinity is "
              + Source.quote(cpu.get("affinity"))
              + ". Give a mask like 00000000,0000ffff.");
    }
    BigInteger bits = new BigInteger("0" + mask, 16);
    return new NumaNode(
        nodeId(cpu), IntStream.range(0, bits.bitLength()).filter(bits::testBit).boxed().toList());
  }

  private List<Nic> nics(List<Place> gpus) {
    Map<String, Element> cards = new LinkedHashMap<>();
    for (Element net : onFirstHost("net")) {
      List<Element> above = net.ancestors("pci");
      cards.putIfAbsent(
          net.get("name").isEmpty() ? "NIC" + cards.size() : net.get("name"),
          above.isEmpty() ? net : above.getLast());
    }
    Set<Element> named = Set.copyOf(cards.values());
    for (Element pci : onFirstHost("pci")) {
      if (pci.get("class").startsWith("0x02") && !named.contains(pci)) {
        cards.putIfAbsent("NIC" + cards.size(), pci);
      }
    }
    if (cards.size() > MAX_NICS) {
      throw tree.source()
          .error("there are more than 1,024 network cards, which is the limit for a host.");
    }
    List<Nic> nics = new ArrayList<>();
    cards.forEach(
        (name, card) -> nics.add(new Nic(name, gpus.stream().map(place(card)::pathTo).toList())));
    return nics;
  }
}
