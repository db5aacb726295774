package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.Objects;

/**
 * How two GPUs are joined.
 *
 * @param nvLinks the number of NVLinks that carry their traffic, directly or through switches
 * @param pcie their path over PCIe
 */
public record Connection(int nvLinks, PciePath pcie) {
  /** A GPU's connection to itself. */
  public static final Connection SELF = new Connection(0, PciePath.X);

  /** The most NVLinks between two GPUs. */
  public static final int MAX_NVLINKS = 144;

  /** Checks the count. */
  @Internal
  public Connection {
    Require.within("the number of NVLinks", nvLinks, 0, MAX_NVLINKS);
    Objects.requireNonNull(pcie);
  }

  /** This many NVLinks, beside a path over PCIe. */
  public static Connection of(int nvLinks, PciePath pcie) {
    return new Connection(nvLinks, pcie);
  }

  /** PCIe alone. */
  public static Connection over(PciePath pcie) {
    return new Connection(0, pcie);
  }

  /** The word that {@code nvidia-smi topo -m} prints, such as {@code NV12} or {@code PHB}. */
  public String label() {
    return nvLinks > 0 ? "NV" + nvLinks : pcie.name();
  }
}
