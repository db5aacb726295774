package dev.muster.sim.machine;

/** What carries bytes from one GPU to another. */
public enum LinkType {
  /** NVLinks, direct or through NVSwitches. */
  NVLINK,
  /** PCIe, within one socket. */
  PCIE,
  /** PCIe, and the interconnect between the CPU sockets. */
  ACROSS_SOCKETS,
  /** One GPU writes to host memory, and the other reads it there. */
  HOST_MEMORY
}
