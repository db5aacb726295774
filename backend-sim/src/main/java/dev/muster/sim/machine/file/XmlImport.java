package dev.muster.sim.machine.file;

import dev.muster.platform.DeviceAttribute;
import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.LinkModel;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.PcieLink;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.Product;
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

/** Turns an NCCL or RCCL topology file into a machine. */
final class XmlImport {
  private static final int MAX_NICS = 1024;
  private static final int MAX_HOSTS = 1024;

  /** Of NVIDIA, AMD, or not stated. Others' display controllers are a server's console. */
  private static final Set<String> GPU_VENDORS = Set.of("0x10de", "0x1002", "");

  private static final Set<String> KNOWN_ELEMENTS =
      Set.of("system", "cpu", "pci", "gpu", "nvlink", "xgmi", "c2c", "nic", "net");

  /** The transfer rate of each PCIe generation, in GT/s, as Linux writes it. */
  private static final List<String> PCIE_RATES = List.of("2.5", "5", "8", "16", "32", "64");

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
  private final List<Element> elements;
  private final Set<String> assumed = new LinkedHashSet<>();

  /** Reads the host to which these elements belong. */
  private XmlImport(PciTree tree, List<Element> elements) {
    this.tree = tree;
    this.elements = elements;
  }

  static Described read(PciTree tree, List<PeerTable> peers) {
    List<List<Element>> hosts = byHost(tree);
    Set<String> assumed = new LinkedHashSet<>();
    List<Machine> each = new ArrayList<>();
    for (List<Element> elements : hosts) {
      Described host = new XmlImport(tree, elements).hardware().describe(peers);
      assumed.addAll(host.assumptions());
      each.add(host.machine());
    }
    Machine machine = each.getFirst().withHosts(hosts.size());
    for (int host = 1; host < hosts.size(); host++) {
      Machine own = each.get(host).withHosts(machine.hosts());
      machine = machine.withHost(host, _ -> own);
    }
    tree.elements().stream()
        .map(element -> element.name)
        .filter(name -> !KNOWN_ELEMENTS.contains(name))
        .distinct()
        .limit(KNOWN_ELEMENTS.size())
        .forEach(name -> assumed.add("Elements named " + Source.quote(name) + " are left out."));
    return new Described(machine, List.copyOf(assumed));
  }

  /** A CPU's {@code host_hash} tells its host. What has none belongs to the first. */
  private static List<List<Element>> byHost(PciTree tree) {
    String first =
        tree.named("cpu").stream()
            .map(XmlImport::host)
            .filter(hash -> !hash.isEmpty())
            .findFirst()
            .orElse("");
    Map<String, List<Element>> hosts = new LinkedHashMap<>();
    for (Element element : tree.elements()) {
      String host = host(element);
      hosts.computeIfAbsent(host.isEmpty() ? first : host, _ -> new ArrayList<>()).add(element);
      if (hosts.size() > MAX_HOSTS) {
        throw tree.error(element, "there are more than 1,024 hosts, which is the limit for XML.");
      }
    }
    return List.copyOf(hosts.values());
  }

  private static String host(Element element) {
    return element.ancestors("cpu").stream().findFirst().orElse(element).get("host_hash");
  }

  private Hardware hardware() {
    List<Element> pcis = gpuDevices();
    boolean numbered = hasDistinctNumbers(pcis);
    if (numbered) {
      pcis.sort(Comparator.comparing(pci -> number(pci).orElseThrow()));
    } else {
      pcis.sort(Comparator.comparing(XmlLinks::address));
      assumed.add("The GPUs are not numbered: they are taken in the order of their PCI addresses.");
    }
    // For each CUDA device, the place of the PCI device that it is, or is a partition of.
    List<Integer> homes = new ArrayList<>();
    List<Gpu> gpus = new ArrayList<>();
    for (int place = 0; place < pcis.size(); place++) {
      Element pci = pcis.get(place);
      List<Element> parts =
          pci.children.stream().filter(child -> child.name.equals("gpu")).toList();
      for (Element part : parts.isEmpty() ? List.of(pci) : parts) {
        if (gpus.size() == Machine.MAX_GPUS) {
          throw tree.source().tooManyGpus(part.line);
        }
        Gpu gpu = gpu(pci, part, gpus.size());
        gpus.add(
            share(gpu, parts.size()).withNvmlIndex(numbered ? number(pci).orElseThrow() : place));
        homes.add(place);
      }
    }
    List<Place> places = homes.stream().map(home -> place(pcis.get(home))).toList();
    XmlLinks links = new XmlLinks(tree, pcis, assumed);
    Matrix<Connection> connections =
        Matrix.of(
            gpus.size(),
            (a, b) -> {
              int one = homes.get(a);
              int other = homes.get(b);
              return one == other
                  ? Connection.SELF
                  : Connection.of(links.between(one, other), places.get(a).pathTo(places.get(b)));
            });
    return new Hardware(
        tree.source().stem(),
        named("cpu").stream().map(this::numaNode).toList(),
        gpus,
        connections,
        links.hasSwitches(),
        nics(places),
        Optional.empty(),
        List.copyOf(assumed));
  }

  private Gpu share(Gpu whole, int parts) {
    if (parts < 2) {
      return whole;
    }
    assumed.add("Several <gpu> elements in one <pci> are taken for equal partitions of one GPU.");
    return whole
        .withMemoryBytes(whole.memoryBytes() / parts)
        .withMultiprocessors(Math.max(1, whole.multiprocessors() / parts))
        .withSpeeds(whole.speeds().withMemory(whole.speeds().memory() / parts));
  }

  private List<Element> named(String name) {
    return elements.stream().filter(element -> element.name.equals(name)).toList();
  }

  private List<Element> gpuDevices() {
    for (Element gpu : named("gpu")) {
      if (gpu.parent == null || !gpu.parent.name.equals("pci")) {
        throw tree.error(
            gpu,
            "the file does not say where this GPU is. Put it in a <pci> element, under its <cpu>.");
      }
    }
    List<Element> all = named("pci");
    List<Element> devices = new ArrayList<>(all.stream().filter(XmlImport::isGpu).toList());
    if (devices.isEmpty()) {
      throw tree.source()
          .error(
              (all.isEmpty() ? elements : all).getFirst().line,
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

  private Gpu gpu(Element pci, Element details, int ordinal) {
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
    boolean amd = !details.get("gcn").isEmpty() || pci.get("vendor").equals("0x1002");
    Optional<Product> product = amd ? Optional.empty() : Product.ofPciDevice(pci.get("device"));
    Optional<Integer> sm = amd ? Optional.empty() : tree.number(details, "sm", 10, 999);
    if (product.isPresent()) {
      gpu = product.get().applyTo(gpu);
      assumed.add(
          "Memory is not stated: PCI device %s is taken for %s with %s GiB."
              .formatted(pci.get("device"), gpu.name(), gpu.memoryBytes() >> 30));
    } else {
      assumed.add(
          "Memory is not stated: each GPU is given 16 GiB"
              + (sm.isEmpty() ? " and compute capability 8.0." : "."));
    }
    if (amd) {
      assumed.add(Hardware.AMD_ASSUMED);
    }
    gpu = sm.isPresent() ? gpu.withComputeCapability(sm.get() / 10, sm.get() % 10) : gpu;
    gpu = withHostLink(gpu, pci, details);
    return details.get("gdr").equals("0")
        ? gpu.withAttribute(DeviceAttribute.GPU_DIRECT_RDMA_SUPPORTED, 0)
        : gpu;
  }

  /** NVLink-C2C, where there is one, carries the data in place of PCIe. */
  private Gpu withHostLink(Gpu gpu, Element pci, Element details) {
    Optional<Element> c2c = details.child("c2c");
    if (c2c.isPresent()) {
      int links = tree.number(c2c.get(), "count", 0, Connection.MAX_NVLINKS).orElse(0);
      int megabytesEach = tree.number(c2c.get(), "bw", 0, 1_000_000).orElse(0);
      double speed = Math.ceil(LinkModel.PAYLOAD * links * megabytesEach / 1000);
      return gpu.withSpeeds(gpu.speeds().withHostLink(speed));
    }
    int generation =
        1 + PCIE_RATES.indexOf(pci.get("link_speed").replaceFirst("(\\.0)? ?GT/s.*", ""));
    String width = pci.get("link_width");
    return generation > 0 && width.matches("[1248]|16|32")
        ? gpu.withPcie(PcieLink.of(generation, Integer.parseInt(width)))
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
    for (Element net : named("net")) {
      List<Element> above = net.ancestors("pci");
      cards.putIfAbsent(
          net.get("name").isEmpty() ? "NIC" + cards.size() : net.get("name"),
          above.isEmpty() ? net : above.getLast());
    }
    Set<Element> named = Set.copyOf(cards.values());
    for (Element pci : named("pci")) {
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
