package dev.muster.sim.machine;

import dev.muster.Internal;

/** What lies between two PCIe devices, nearest first, in {@code nvidia-smi}'s words. */
public enum PciePath {
  /** Nothing: they are one device. */
  X,
  /** At most one switch. */
  PIX,
  /** Several switches. */
  PXB,
  /** A host bridge. */
  PHB,
  /** The interconnect between the host bridges of one NUMA node. */
  NODE,
  /** The interconnect between NUMA nodes. */
  SYS;

  /** NVML's number for the common ancestor. */
  @Internal
  public int nvmlLevel() {
    return switch (this) {
      case X -> 0;
      case PIX -> 10;
      case PXB -> 20;
      case PHB -> 30;
      case NODE -> 40;
      case SYS -> 50;
    };
  }
}
