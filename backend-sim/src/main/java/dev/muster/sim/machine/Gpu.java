package dev.muster.sim.machine;

import dev.muster.Internal;
import dev.muster.platform.BusIds;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * One CUDA device: a GPU, or a MIG slice or other partition of one.
 *
 * @param name the product name
 * @param uuid its UUID on the first host; see {@link Machine#uuid}
 * @param busId its PCI address, such as {@code 0000:07:00.0}; the parts of a GPU share one
 * @param nvmlIndex the index that {@code nvidia-smi} shows; the parts of a GPU share one
 * @param memoryBytes its memory
 * @param multiprocessors its streaming multiprocessors
 * @param computeMajor the major compute capability
 * @param computeMinor the minor compute capability
 * @param numaNode the nearest NUMA node, or -1 where the firmware does not say
 * @param computeMode who may make a context on it
 * @param mig whether it is a MIG slice
 * @param lost whether it has fallen off the bus: CUDA leaves it out, and NVML fails on it
 * @param peerBudget how many other GPUs it can have as peers at once, over all processes
 * @param peersInUse how many of those other jobs hold
 * @param cuMemHost how cuMem host memory behaves for a process that uses this device
 * @param attributes answers to {@code cuDeviceGetAttribute} that replace the usual ones
 * @param speeds what copies reach on it
 * @param pcie its PCIe link; if absent, NVML says nothing of it
 * @param ecc whether its memory has ECC
 * @param nvLinksDown its NVLinks that are down, beside those that {@link Wiring} counts
 * @param faults what is wrong with it
 */
public record Gpu(
    String name,
    UUID uuid,
    String busId,
    int nvmlIndex,
    long memoryBytes,
    int multiprocessors,
    int computeMajor,
    int computeMinor,
    int numaNode,
    ComputeMode computeMode,
    boolean mig,
    boolean lost,
    int peerBudget,
    int peersInUse,
    CuMemHost cuMemHost,
    Map<Integer, Integer> attributes,
    Speeds speeds,
    Optional<PcieLink> pcie,
    boolean ecc,
    int nvLinksDown,
    Set<GpuFault> faults) {
  /** The peer budget of a GPU that is not behind an NVSwitch. */
  public static final int USUAL_PEER_BUDGET = 8;

  private static final Pattern BUS_ID =
      Pattern.compile("[0-9A-F]{4,8}:[0-9A-F]{2}:[0-9A-F]{2}\\.[0-7]");

  /** Who may make a context on a GPU. */
  public enum ComputeMode {
    /** Any number of processes. */
    DEFAULT,
    /** Nobody. */
    PROHIBITED,
    /** One process at a time. */
    EXCLUSIVE_PROCESS;

    /** The driver's number for it. */
    public int code() {
      return switch (this) {
        case DEFAULT -> 0;
        case PROHIBITED -> 2;
        case EXCLUSIVE_PROCESS -> 3;
      };
    }
  }

  /** How cuMem host memory behaves, on a driver that has it. */
  public enum CuMemHost {
    /** It works. */
    WORKS,
    /** {@code cuMemCreate} refuses it, as in a container without {@code SYS_NICE}. */
    CREATE_REFUSED,
    /** It can be made and exported, but another process's cannot be imported. */
    IMPORT_REFUSED
  }

  /** Checks the ranges, and writes the PCI address in upper case, as the driver does. */
  @Internal
  public Gpu {
    busId = BusIds.canonical(busId);
    Require.that(
        BUS_ID.matcher(busId).matches(), "'" + busId + "' is not a PCI address like 0000:07:00.0");
    Require.within("the NVML index", nvmlIndex, 0, Integer.MAX_VALUE);
    Require.within("a GPU's memory", memoryBytes, 1, Long.MAX_VALUE);
    Require.within("the number of multiprocessors", multiprocessors, 1, 65_536);
    Require.within("the major compute capability", computeMajor, 1, 99);
    Require.within("the minor compute capability", computeMinor, 0, 9);
    Require.within("a GPU's NUMA node", numaNode, -1, NumaNode.MAX_ID);
    Require.within("the peer budget", peerBudget, 0, Machine.MAX_GPUS);
    Require.within("the number of peers in use", peersInUse, 0, peerBudget);
    Require.within("the number of NVLinks that are down", nvLinksDown, 0, Connection.MAX_NVLINKS);
    attributes = Require.sorted(attributes);
    faults = Collections.unmodifiableSet(new TreeSet<>(faults));
  }

  /** A healthy 16 GiB GPU on NUMA node 0 whose UUID, address and index follow from its number. */
  public static Gpu numbered(int number) {
    UUID uuid = UUID.nameUUIDFromBytes(("gpu " + number).getBytes(StandardCharsets.UTF_8));
    String busId = String.format(Locale.ROOT, "%04X:%02X:00.0", number / 15, number % 15 * 16 + 7);
    return new Gpu(
        "Simulated GPU",
        uuid,
        busId,
        number,
        16L << 30,
        80,
        8,
        0,
        0,
        ComputeMode.DEFAULT,
        false,
        false,
        USUAL_PEER_BUDGET,
        0,
        CuMemHost.WORKS,
        Map.of(),
        Speeds.UNSTATED,
        Optional.empty(),
        true,
        0,
        Set.of());
  }

  /** A copy with this product name. */
  public Gpu withName(String name) {
    return edit(draft -> draft.name = name);
  }

  /** A copy with this UUID. */
  public Gpu withUuid(UUID uuid) {
    return edit(draft -> draft.uuid = uuid);
  }

  /** A copy at this PCI address. */
  public Gpu withBusId(String busId) {
    return edit(draft -> draft.busId = busId);
  }

  /** A copy with this NVML index. */
  public Gpu withNvmlIndex(int nvmlIndex) {
    return edit(draft -> draft.nvmlIndex = nvmlIndex);
  }

  /** A copy with this much memory. */
  public Gpu withMemoryBytes(long memoryBytes) {
    return edit(draft -> draft.memoryBytes = memoryBytes);
  }

  /** A copy with this many multiprocessors. */
  public Gpu withMultiprocessors(int multiprocessors) {
    return edit(draft -> draft.multiprocessors = multiprocessors);
  }

  /** A copy with this compute capability. */
  public Gpu withComputeCapability(int major, int minor) {
    return edit(
        draft -> {
          draft.computeMajor = major;
          draft.computeMinor = minor;
        });
  }

  /** A copy near this NUMA node. */
  public Gpu withNumaNode(int numaNode) {
    return edit(draft -> draft.numaNode = numaNode);
  }

  /** A copy in this compute mode. */
  public Gpu withComputeMode(ComputeMode computeMode) {
    return edit(draft -> draft.computeMode = computeMode);
  }

  /** A copy that is, or is not, a MIG slice. */
  public Gpu withMig(boolean mig) {
    return edit(draft -> draft.mig = mig);
  }

  /** A copy that is, or is not, lost. */
  public Gpu withLost(boolean lost) {
    return edit(draft -> draft.lost = lost);
  }

  /** A copy that can have this many peers. */
  public Gpu withPeerBudget(int peerBudget) {
    return edit(draft -> draft.peerBudget = peerBudget);
  }

  /** A copy of whose peers other jobs hold this many. */
  public Gpu withPeersInUse(int peersInUse) {
    return edit(draft -> draft.peersInUse = peersInUse);
  }

  /** A copy on which cuMem host memory behaves so. */
  public Gpu withCuMemHost(CuMemHost cuMemHost) {
    return edit(draft -> draft.cuMemHost = cuMemHost);
  }

  /** A copy that gives this answer for one of {@link dev.muster.platform.DeviceAttribute}. */
  public Gpu withAttribute(int attribute, int value) {
    return edit(draft -> draft.attributes = Require.put(attributes, attribute, value));
  }

  /** A copy that gives the usual answer for every attribute. */
  public Gpu withoutAttributes() {
    return edit(draft -> draft.attributes = Map.of());
  }

  /** A copy with these speeds. */
  public Gpu withSpeeds(Speeds speeds) {
    return edit(draft -> draft.speeds = speeds);
  }

  /** A copy with this PCIe link. */
  public Gpu withPcie(PcieLink pcie) {
    return edit(draft -> draft.pcie = Optional.of(pcie));
  }

  /** A copy whose memory has, or lacks, ECC. */
  public Gpu withEcc(boolean ecc) {
    return edit(draft -> draft.ecc = ecc);
  }

  /** A copy that also has this many NVLinks that are down. */
  public Gpu withNvLinksDown(int nvLinksDown) {
    return edit(draft -> draft.nvLinksDown = nvLinksDown);
  }

  /** A copy with these faults and no others. */
  public Gpu withFaults(GpuFault... faults) {
    return edit(draft -> draft.faults = new TreeSet<>(List.of(faults)));
  }

  private Gpu edit(Consumer<Draft> change) {
    Draft draft = new Draft();
    change.accept(draft);
    return new Gpu(
        draft.name,
        draft.uuid,
        draft.busId,
        draft.nvmlIndex,
        draft.memoryBytes,
        draft.multiprocessors,
        draft.computeMajor,
        draft.computeMinor,
        draft.numaNode,
        draft.computeMode,
        draft.mig,
        draft.lost,
        draft.peerBudget,
        draft.peersInUse,
        draft.cuMemHost,
        draft.attributes,
        draft.speeds,
        draft.pcie,
        draft.ecc,
        draft.nvLinksDown,
        draft.faults);
  }

  private final class Draft {
    String name = Gpu.this.name;
    UUID uuid = Gpu.this.uuid;
    String busId = Gpu.this.busId;
    int nvmlIndex = Gpu.this.nvmlIndex;
    long memoryBytes = Gpu.this.memoryBytes;
    int multiprocessors = Gpu.this.multiprocessors;
    int computeMajor = Gpu.this.computeMajor;
    int computeMinor = Gpu.this.computeMinor;
    int numaNode = Gpu.this.numaNode;
    ComputeMode computeMode = Gpu.this.computeMode;
    boolean mig = Gpu.this.mig;
    boolean lost = Gpu.this.lost;
    int peerBudget = Gpu.this.peerBudget;
    int peersInUse = Gpu.this.peersInUse;
    CuMemHost cuMemHost = Gpu.this.cuMemHost;
    Map<Integer, Integer> attributes = Gpu.this.attributes;
    Speeds speeds = Gpu.this.speeds;
    Optional<PcieLink> pcie = Gpu.this.pcie;
    boolean ecc = Gpu.this.ecc;
    int nvLinksDown = Gpu.this.nvLinksDown;
    Set<GpuFault> faults = Gpu.this.faults;
  }
}
