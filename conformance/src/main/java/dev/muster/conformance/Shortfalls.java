package dev.muster.conformance;

import static dev.muster.platform.DeviceAttribute.CAN_USE_64_BIT_STREAM_MEM_OPS;
import static dev.muster.platform.DeviceAttribute.DMA_BUF_SUPPORTED;
import static dev.muster.platform.DeviceAttribute.GPU_DIRECT_RDMA_SUPPORTED;
import static dev.muster.platform.DeviceAttribute.GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED;
import static dev.muster.platform.DeviceAttribute.HANDLE_TYPE_FABRIC_SUPPORTED;
import static dev.muster.platform.DeviceAttribute.HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED;
import static dev.muster.platform.DeviceAttribute.MULTICAST_SUPPORTED;
import static dev.muster.platform.DeviceAttribute.VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.LinkModel;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.NvmlState;
import dev.muster.sim.machine.PcieLink;
import dev.muster.sim.machine.PeerAccess;
import dev.muster.sim.machine.Speeds;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;

/**
 * The ways in which a node is less than its file. To have more is no fault. GPUs are matched by
 * CUDA ordinal, since the nodes of a fleet differ in their UUIDs.
 */
final class Shortfalls {
  /** Drivers keep a little memory for themselves, and not all the same amount. */
  private static final double ENOUGH_MEMORY = 0.98;

  /** Hardware mends these itself, and a healthy node has a few over its life. */
  private static final Set<GpuFault> HARMLESS =
      Set.of(GpuFault.CORRECTED_ECC_ERRORS, GpuFault.NVLINK_CRC_ERRORS);

  private static final Pattern NUMBER = Pattern.compile("[0-9]{1,9}");

  private final Machine node;
  private final Machine file;
  private final List<Integer> nodeGpus;
  private final List<Integer> fileGpus;
  private final int common;

  Shortfalls(Machine node, Machine file) {
    this.node = node;
    this.file = file;
    this.nodeGpus = node.view(node.process(0)).cudaDevices();
    this.fileGpus = file.view(file.process(0)).cudaDevices();
    this.common = Math.min(nodeGpus.size(), fileGpus.size());
  }

  List<String> ofDevices() {
    List<String> all = new ArrayList<>();
    for (int n = 0; n < common; n++) {
      Gpu has = node.gpus().get(nodeGpus.get(n));
      Gpu wants = file.gpus().get(fileGpus.get(n));
      Lines gpu = new Lines(all, "GPU " + n);
      gpu.addIf(
          has.memoryBytes() < ENOUGH_MEMORY * wants.memoryBytes(),
          "has %s of memory, not %s",
          size(has.memoryBytes()),
          size(wants.memoryBytes()));
      gpu.fewer("multiprocessors", has.multiprocessors(), wants.multiprocessors());
      gpu.addIf(
          isOlder(capability(has), capability(wants)),
          "has compute capability %s, not %s",
          capability(has),
          capability(wants));
      gpu.addIf(has.mig() && !wants.mig(), "is a MIG slice");
      gpu.addIf(
          has.computeMode() != wants.computeMode()
              && has.computeMode() != Gpu.ComputeMode.DEFAULT
              && wants.computeMode() != Gpu.ComputeMode.PROHIBITED,
          "is in compute mode %s, not %s",
          has.computeMode(),
          wants.computeMode());
      gpu.addIf(
          has.cuMemHost() != Gpu.CuMemHost.WORKS && wants.cuMemHost() == Gpu.CuMemHost.WORKS,
          "cannot share cuMem host memory");
      for (Feature feature : Feature.values()) {
        gpu.addIf(
            feature.isOn(file, fileGpus.get(n)) && !feature.isOn(node, nodeGpus.get(n)),
            "lacks %s",
            feature.words);
      }
    }
    return all;
  }

  List<String> ofLinks() {
    List<String> all = new ArrayList<>();
    for (int a = 0; a < common; a++) {
      for (int b = a + 1; b < common; b++) {
        Connection has = node.wiring().connections().at(nodeGpus.get(a), nodeGpus.get(b));
        Connection wants = file.wiring().connections().at(fileGpus.get(a), fileGpus.get(b));
        Lines pair = new Lines(all, "GPUs " + a + " and " + b);
        pair.addIf(
            has.nvLinks() < wants.nvLinks(),
            "have %d NVLinks, not %d",
            has.nvLinks(),
            wants.nvLinks());
        pair.addIf(
            has.nvLinks() + wants.nvLinks() == 0 && has.pcie().compareTo(wants.pcie()) > 0,
            "are joined by %s, not %s",
            has.pcie(),
            wants.pcie());
        pair.addIf(
            arePeers(file, fileGpus.get(a), fileGpus.get(b))
                && !arePeers(node, nodeGpus.get(a), nodeGpus.get(b)),
            "have no working peer access");
      }
    }
    new Lines(all, "The node")
        .addIf(
            common > 1 && file.wiring().nvSwitch() && !node.wiring().nvSwitch(),
            "has no NVLink to an NVSwitch");
    return all;
  }

  List<String> ofHealth() {
    List<String> all = new ArrayList<>();
    for (int n = 0; n < common; n++) {
      Gpu has = node.gpus().get(nodeGpus.get(n));
      Gpu wants = file.gpus().get(fileGpus.get(n));
      Lines gpu = new Lines(all, "GPU " + n);
      for (GpuFault fault : has.faults()) {
        gpu.addIf(
            !HARMLESS.contains(fault) && !wants.faults().contains(fault),
            "has the fault %s",
            fault);
      }
      if (has.pcie().isPresent() && wants.pcie().isPresent()) {
        PcieLink link = has.pcie().get();
        PcieLink wanted = wants.pcie().get();
        gpu.addIf(
            link.generation() < wanted.generation() || link.width() < wanted.width(),
            "runs at PCIe %s, not %s",
            link.label(),
            wanted.label());
      }
      // Only a capture or a known model, which both state a speed, really says that there is ECC.
      gpu.addIf(!has.ecc() && wants.ecc() && wants.speeds().memory() > 0, "has no ECC");
    }
    return all;
  }

  /** Only the speeds that the file states count, and none that the simulator would assume. */
  List<String> ofSpeeds(double tolerance) {
    List<String> all = new ArrayList<>();
    LinkModel model = new LinkModel(file);
    for (int a = 0; a < common; a++) {
      int place = fileGpus.get(a);
      Speeds has = node.gpus().get(nodeGpus.get(a)).speeds();
      Speeds wants = file.gpus().get(place).speeds();
      Lines gpu = new Lines(all, "GPU " + a);
      if (wants.memory() > 0 && file.gpus().get(place).faults().isEmpty()) {
        gpu.slower("in its memory", has.memory(), wants.memory(), tolerance);
      }
      if (wants.hostLink() > 0) {
        gpu.slower("to the host", has.hostLink(), model.hostLink(place), tolerance);
      }
      for (int b = a + 1; b < Math.min(common, LinkModel.MOST_PAIRED_GPUS); b++) {
        Connection link = node.wiring().connections().at(nodeGpus.get(a), nodeGpus.get(b));
        Connection wanted = file.wiring().connections().at(place, fileGpus.get(b));
        if (wanted.speed() > 0 || (wanted.nvLinks() > 0 && wants.nvLink() > 0)) {
          gpu.slower("to GPU " + b, link.speed(), model.between(place, fileGpus.get(b)), tolerance);
        }
        gpu.addIf(
            wanted.latency() > 0 && LinkModel.isMuchLater(link.latency(), wanted.latency()),
            "has a latency of %.1f us to GPU %d, not %.1f",
            link.latency(),
            b,
            wanted.latency());
      }
    }
    return all;
  }

  List<String> ofSoftware() {
    List<String> all = new ArrayList<>();
    CudaDriver has = node.driver();
    CudaDriver wants = file.driver();
    Lines driver = new Lines(all, "The driver");
    if (wants.state() == CudaDriver.State.WORKING) {
      driver.addIf(has.state() != CudaDriver.State.WORKING, "does not start");
      driver.addIf(
          has.version() < wants.version() || isOlder(has.release(), wants.release()),
          "is %s for CUDA %s, which is older than %s for CUDA %s",
          has.release(),
          has.versionText(),
          wants.release(),
          wants.versionText());
      has.missingSymbols().forEach(symbol -> driver.addIf(wants.has(symbol), "lacks %s", symbol));
    }
    new Lines(all, "NVML")
        .addIf(
            file.nvml() == NvmlState.WORKING && node.nvml() != NvmlState.WORKING, "does not start");
    return all;
  }

  List<String> ofHost() {
    List<String> all = new ArrayList<>();
    Lines host = new Lines(all, "The node");
    fewer(host, "CPUs", machine -> machine.cpus().size());
    fewer(host, "NUMA nodes", machine -> machine.numaNodes().size());
    fewer(host, "working RDMA cards", machine -> machine.wiring().nics().size());
    fewer(host, "descriptors for a process", machine -> machine.limits().descriptors());
    smaller(host, "locked memory for a process", machine -> machine.limits().lockedBytes());
    smaller(
        host,
        "huge pages",
        machine -> machine.limits().hugePages() * machine.limits().hugePageBytes());
    smaller(host, "/dev/shm", machine -> container(machine).shmBytes());
    host.addIf(
        container(node).memfdRefused() && !container(file).memfdRefused(), "refuses memfd_create");
    return all;
  }

  private void fewer(Lines lines, String things, ToLongFunction<Machine> count) {
    lines.fewer(things, count.applyAsLong(node), count.applyAsLong(file));
  }

  private void smaller(Lines lines, String what, ToLongFunction<Machine> bytes) {
    long has = bytes.applyAsLong(node);
    long wants = bytes.applyAsLong(file);
    lines.addIf(has < ENOUGH_MEMORY * wants, "has %s of %s, not %s", size(has), what, size(wants));
  }

  private static Container container(Machine machine) {
    return machine.container(machine.process(0).container());
  }

  private static boolean arePeers(Machine machine, int a, int b) {
    return machine.wiring().peerAccess().at(a, b) == PeerAccess.WORKS
        && machine.wiring().peerAccess().at(b, a) == PeerAccess.WORKS;
  }

  private static String capability(Gpu gpu) {
    return gpu.computeMajor() + "." + gpu.computeMinor();
  }

  private static boolean isOlder(String version, String other) {
    return Arrays.compare(parts(version), parts(other)) < 0;
  }

  private static int[] parts(String version) {
    return NUMBER.matcher(version).results().mapToInt(n -> Integer.parseInt(n.group())).toArray();
  }

  private static String size(long bytes) {
    return bytes == Limits.UNLIMITED
        ? "an unlimited amount"
        : String.format(Locale.ROOT, "%,d MiB", bytes >> 20);
  }

  /** The attributes that say what a device can do. */
  private enum Feature {
    CUMEM(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, "cuMem"),
    DESCRIPTORS(HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED, "cuMem descriptors"),
    FABRIC(HANDLE_TYPE_FABRIC_SUPPORTED, "fabric handles"),
    RDMA(GPU_DIRECT_RDMA_SUPPORTED, "GPUDirect RDMA"),
    CUMEM_RDMA(GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, "GPUDirect RDMA for cuMem memory"),
    DMA_BUF(DMA_BUF_SUPPORTED, "dma-buf"),
    MULTICAST(MULTICAST_SUPPORTED, "multicast"),
    STREAM_MEMORY(CAN_USE_64_BIT_STREAM_MEM_OPS, "stream memory operations");

    private final int attribute;
    private final String words;

    Feature(int attribute, String words) {
      this.attribute = attribute;
      this.words = words;
    }

    boolean isOn(Machine machine, int gpu) {
      return machine.attribute(gpu, attribute).orElse(0) != 0;
    }
  }

  /** Adds sentences about one subject to a list. */
  private record Lines(List<String> all, String subject) {
    @SuppressWarnings("AnnotateFormatMethod") // The annotation is not on the class path.
    void addIf(boolean isLess, String format, Object... values) {
      if (isLess) {
        all.add(subject + " " + String.format(Locale.ROOT, format, values));
      }
    }

    void slower(String where, double has, double wants, double tolerance) {
      addIf(has == 0, "could not be measured %s", where);
      addIf(
          has > 0 && has < (1 - tolerance) * wants,
          "reaches %.1f GB/s %s, not %.1f",
          has,
          where,
          wants);
    }

    void fewer(String things, long has, long wants) {
      addIf(has < wants, "has %d %s, not %d", has, things, wants);
    }
  }
}
