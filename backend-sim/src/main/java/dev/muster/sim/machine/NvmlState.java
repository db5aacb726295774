package dev.muster.sim.machine;

/** The state of NVIDIA's management library, which is independent of the CUDA driver's. */
public enum NvmlState {
  /** It works. */
  WORKING,
  /** The library is not there. */
  ABSENT,
  /** The library's version is not the kernel module's. */
  MISMATCHED
}
