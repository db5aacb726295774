package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.Objects;

/**
 * How two GPUs are joined.
 *
 * @param nvLinks the number of NVLinks that carry their traffic, directly or through switches
 * @param pcie their path over PCIe
 * @param speed the GB/s of a copy between them, one way; if 0, it follows from their links
 * @param latency the microseconds that the smallest copy takes; if 0, it follows from their links
 */
public record Connection(int nvLinks, PciePath pcie, double speed, double latency) {
  /** A GPU's connection to itself. */
  public static final Connection SELF = of(0, PciePath.X);

  /** The most NVLinks between two GPUs. */
  public static final int MAX_NVLINKS = 144;

  /** Checks the ranges. */
  @Internal
  public Connection {
    Require.within("the number of NVLinks", nvLinks, 0, MAX_NVLINKS);
    Objects.requireNonNull(pcie);
    Require.figure("a link's speed", speed);
    Require.figure("a link's latency", latency);
  }

  /** This many NVLinks, beside a path over PCIe. */
  public static Connection of(int nvLinks, PciePath pcie) {
    return new Connection(nvLinks, pcie, 0, 0);
  }

  /** PCIe alone. */
  public static Connection over(PciePath pcie) {
    return of(0, pcie);
  }

  /** A copy that carries this many GB/s. */
  public Connection withSpeed(double speed) {
    return new Connection(nvLinks, pcie, speed, latency);
  }

  /** A copy with this latency, in microseconds. */
  public Connection withLatency(double latency) {
    return new Connection(nvLinks, pcie, speed, latency);
  }

  /** The word that {@code nvidia-smi topo -m} prints, such as {@code NV12} or {@code PHB}. */
  public String label() {
    return nvLinks > 0 ? "NV" + nvLinks : pcie.name();
  }
}
