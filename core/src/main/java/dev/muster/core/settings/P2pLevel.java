package dev.muster.core.settings;

/** How far apart two GPUs are, nearest first, in the words of {@code NCCL_P2P_LEVEL}. */
public enum P2pLevel {
  /** One GPU. */
  LOC,
  /** Joined by NVLink. */
  NVL,
  /** On one PCIe switch. */
  PIX,
  /** Joined by several PCIe switches. */
  PXB,
  /** On one NUMA node. */
  PHB,
  /** On one host. */
  SYS
}
