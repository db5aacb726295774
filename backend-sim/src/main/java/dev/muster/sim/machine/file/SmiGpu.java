package dev.muster.sim.machine.file;

import dev.muster.platform.BusIds;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.LinkModel;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Product;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.UnaryOperator;

/** What the lines of a paste have said of one GPU. */
final class SmiGpu {
  private static final int MIG_PARTS = 7;

  /** A MIG slice, of which {@code -L} gives the profile and the plain table the exact size. */
  static final class Slice {
    private Optional<UUID> uuid = Optional.empty();
    private String profile = "";
    private int parts = 1;
    private long memoryBytes;
    private int multiprocessors;

    void listed(int parts, int gigabytes, Optional<UUID> uuid) {
      this.uuid = uuid;
      this.parts = parts;
      profile = " " + parts + "g." + gigabytes + "gb";
      memoryBytes = multiprocessors > 0 ? memoryBytes : (long) gigabytes << 30;
    }

    void sized(int mebibytes, int multiprocessors) {
      this.memoryBytes = (long) mebibytes << 20;
      this.multiprocessors = multiprocessors;
    }

    private Gpu applyTo(Gpu slice, Gpu whole) {
      int share = Math.max(1, whole.multiprocessors() / MIG_PARTS * parts);
      return slice
          .withName(slice.name() + profile)
          .withUuid(uuid.orElse(slice.uuid()))
          .withMemoryBytes(memoryBytes)
          .withMultiprocessors(multiprocessors > 0 ? multiprocessors : share);
    }
  }

  private final List<UnaryOperator<Gpu>> changes = new ArrayList<>();
  private final Map<Integer, Slice> slices = new TreeMap<>();

  /** The GB/s of each NVLink, which is 0 if it is down. */
  private final Map<Integer, Double> nvLinks = new TreeMap<>();

  private String name = "";
  private String busId = "";
  private Optional<UUID> uuid = Optional.empty();
  private boolean hasMemory;
  private boolean allNvLinksDown;
  private boolean lost;

  /** The plain table shortens a long name, and that form never replaces a whole one. */
  SmiGpu name(String name) {
    if (!name.isEmpty() && (this.name.isEmpty() || !name.endsWith("..."))) {
      this.name = name;
    }
    return this;
  }

  /** Says whether this agrees with any UUID given before. */
  boolean uuid(UUID stated) {
    uuid = uuid.or(() -> Optional.of(stated));
    return uuid.equals(Optional.of(stated));
  }

  SmiGpu busId(String busId) {
    this.busId = BusIds.canonical(busId);
    return this;
  }

  boolean isAt(String busId) {
    return this.busId.equals(BusIds.canonical(busId));
  }

  SmiGpu memory(int mebibytes) {
    hasMemory = true;
    changes.add(gpu -> gpu.withMemoryBytes((long) mebibytes << 20));
    return this;
  }

  void computeMode(Gpu.ComputeMode mode) {
    changes.add(gpu -> gpu.withComputeMode(mode));
  }

  /** The cell under "Volatile Uncorr. ECC". */
  void eccErrors(String cell) {
    if (cell.equals("N/A") || cell.equals("Off")) {
      changes.add(gpu -> gpu.withEcc(false));
    } else if (cell.matches("[1-9][0-9]*")) {
      changes.add(gpu -> gpu.withFaults(GpuFault.UNCORRECTED_ECC_ERRORS));
    }
  }

  void nvLink(int link, double speed) {
    nvLinks.put(link, speed);
  }

  void allNvLinksDown() {
    allNvLinksDown = true;
  }

  SmiGpu lost() {
    lost = true;
    return this;
  }

  boolean isLost() {
    return lost;
  }

  Slice slice(int device) {
    return slices.computeIfAbsent(device, _ -> new Slice());
  }

  OptionalInt nvLinksUp() {
    return nvLinks.isEmpty() && !allNvLinksDown
        ? OptionalInt.empty()
        : OptionalInt.of(speedsUp().size());
  }

  Gpu applyTo(Gpu plain, Collection<String> assumed) {
    Optional<Product> product = Product.named(name);
    Gpu gpu = product.map(known -> known.applyTo(plain)).orElse(plain);
    if (name.isEmpty()) {
      assumed.add(Hardware.MODEL_ASSUMED + " The output of `nvidia-smi -L` would settle it.");
    } else if (product.isEmpty()) {
      assumed.add(
          Source.quote(name)
              + " is no model that Muster knows: it is given compute capability 8.0"
              + (hasMemory ? "." : " and 16 GiB."));
    }
    gpu = gpu.withName(name.isEmpty() ? gpu.name() : name).withUuid(uuid.orElse(gpu.uuid()));
    gpu = busId.isEmpty() ? gpu : gpu.withBusId(busId);
    for (UnaryOperator<Gpu> change : changes) {
      gpu = change.apply(gpu);
    }
    double rate = speedsUp().stream().mapToDouble(speed -> speed).average().orElse(0);
    double speed = Math.ceil(10 * LinkModel.PAYLOAD * rate) / 10;
    return gpu.withSpeeds(rate > 0 ? gpu.speeds().withNvLink(speed) : gpu.speeds())
        .withLost(lost)
        .withNvLinksDown(nvLinks.size() - speedsUp().size());
  }

  /** The machine with this GPU's slices, if it has any, in its place. */
  Machine sliced(Machine machine, int place) {
    if (slices.isEmpty()) {
      return machine;
    }
    Gpu whole = machine.gpus().get(place);
    Machine sliced = machine.withMigSlices(place, slices.size());
    int next = place;
    for (Slice slice : slices.values()) {
      sliced = sliced.withGpu(next++, gpu -> slice.applyTo(gpu, whole));
    }
    return sliced;
  }

  private List<Double> speedsUp() {
    return nvLinks.values().stream().filter(speed -> speed > 0).toList();
  }
}
