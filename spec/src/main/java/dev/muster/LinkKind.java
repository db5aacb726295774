package dev.muster;

/** The ways in which two ranks reach each other's memory. */
public enum LinkKind {
  /** One process; device memory, by peer access or on one GPU. */
  DIRECT_DEVICE,
  /** One process; pinned host memory. */
  ZERO_COPY_HOST,
  /** Two processes; device memory, opened by IPC handle or cuMem descriptor. */
  IPC_DEVICE,
  /** Two processes; shared host memory. */
  SHARED_HOST,
  /** Two nodes. Such a link is made when it is first needed. */
  NETWORK
}
