package dev.muster;

/** How the ring is chosen. */
public enum RingOrder {
  /** By ascending NVML index, as in NCCL; ranks on one GPU by rank. */
  NVML_INDEX,
  /** Along the fastest links, for machines where not all GPUs are peers. */
  FASTEST_LINKS
}
