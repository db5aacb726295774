package dev.muster.core.plan;

/** How a rank's kernels wait for its peers'. A kernel may spin only for one that runs beside it. */
public enum LaunchPolicy {
  /** The rank has its GPU to itself, so its kernels spin. A CPU rank has this policy too. */
  OWN_GPU,

  /** Processes take turns on the GPU, so a kernel that would wait ends, and the stream waits. */
  TIME_SLICED,

  /** Ranks share a context. They meet on the host, and spin if their streams are independent. */
  SHARED_CONTEXT,

  /** No kernel may wait, so the calling thread launches again until the work is done. */
  HOST_DRIVEN
}
