package dev.muster;

/** How the ring is chosen. */
public enum RingOrder {
  /** By ascending NVML index, as in NCCL; ranks on one GPU by rank. */
  NVML_INDEX,
  /** Along the fastest links, and by NVML index among equals. This is the default. */
  FASTEST_LINKS
}
