package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Well-known GPUs. Sizes are NVIDIA's, and speeds are estimates, some way under its peak figures.
 * Where several match a name, the first is taken.
 */
@Internal
public enum Product {
  V100_32GB("Tesla V100-SXM2-32GB", "V100.*32GB", "0x1db5", 32, 80, 70, 750, 22),
  V100("Tesla V100-SXM2-16GB", "V100S?", "0x1db1", 16, 80, 70, 750, 22),
  T4("Tesla T4", "T4", "0x1eb8", 15, 40, 75, 220, 0),
  A100_PCIE("NVIDIA A100 80GB PCIe", "A[18]00 80GB", "0x20b5", 80, 108, 80, 1600, 21),
  A100_80GB("NVIDIA A100-SXM4-80GB", "A[18]00.*80GB", "0x20b2", 80, 108, 80, 1700, 21),
  A100("NVIDIA A100-SXM4-40GB", "A[18]00", "0x20b0", 40, 108, 80, 1300, 21),
  A10("NVIDIA A10", "A10", "0x2236", 22, 72, 86, 450, 0),
  A10G("NVIDIA A10G", "A10G", "0x2237", 22, 80, 86, 450, 0),
  A6000("NVIDIA RTX A6000", "RTX A6000", "0x2230", 48, 84, 86, 620, 12),
  RTX_3090("NVIDIA GeForce RTX 3090", "RTX 3090", "0x2204", 24, 82, 86, 780, 12),
  L4("NVIDIA L4", "L4", "0x27b8", 22, 58, 89, 220, 0),
  L40S("NVIDIA L40S", "L40S?|RTX 6000 Ada", "0x26b9", 48, 142, 89, 620, 0),
  RTX_4090("NVIDIA GeForce RTX 4090", "RTX 4090", "0x2684", 24, 128, 89, 850, 0),
  H100_PCIE("NVIDIA H100 PCIe", "H[18]00 PCIe", "0x2331", 80, 114, 90, 1650, 20),
  H100_NVL("NVIDIA H100 NVL", "H100 NVL", "0x2321", 93, 132, 90, 3100, 20),
  H100("NVIDIA H100 80GB HBM3", "H[18]00", "0x2330", 80, 132, 90, 2700, 20),
  H200("NVIDIA H200", "H200", "0x2335", 140, 132, 90, 3900, 20),
  B200("NVIDIA B200", "B200", "0x2901", 179, 148, 100, 6000, 40),
  GB200("NVIDIA GB200", "GB200", "0x2941", 186, 152, 100, 6000, 40),
  RTX_5090("NVIDIA GeForce RTX 5090", "RTX 5090", "0x2b85", 32, 170, 120, 1400, 0);

  private final String title;
  private final Pattern pattern;
  private final String pciDevice;
  private final long gibibytes;
  private final int multiprocessors;
  private final int sm;
  private final int memorySpeed;
  private final int nvLinkSpeed;

  Product(
      String title,
      String pattern,
      String pciDevice,
      long gibibytes,
      int multiprocessors,
      int sm,
      int memorySpeed,
      int nvLinkSpeed) {
    this.title = title;
    this.pattern = Pattern.compile("\\b(?:" + pattern + ")\\b");
    this.pciDevice = pciDevice;
    this.gibibytes = gibibytes;
    this.multiprocessors = multiprocessors;
    this.sm = sm;
    this.memorySpeed = memorySpeed;
    this.nvLinkSpeed = nvLinkSpeed;
  }

  /** The product that the driver calls by this name. */
  public static Optional<Product> named(String name) {
    return Arrays.stream(values()).filter(each -> each.pattern.matcher(name).find()).findFirst();
  }

  /** The product with this PCI device id, such as {@code 0x2330}. */
  public static Optional<Product> ofPciDevice(String id) {
    String lower = id.toLowerCase(Locale.ROOT);
    return Arrays.stream(values()).filter(each -> each.pciDevice.equals(lower)).findFirst();
  }

  /** A GPU made into this product. */
  public Gpu applyTo(Gpu gpu) {
    return gpu.withName(title)
        .withMemoryBytes(gibibytes << 30)
        .withMultiprocessors(multiprocessors)
        .withComputeCapability(sm / 10, sm % 10)
        .withSpeeds(new Speeds(memorySpeed, 0, nvLinkSpeed))
        .withEcc(!title.contains("GeForce"));
  }
}
