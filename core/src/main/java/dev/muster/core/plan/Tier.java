package dev.muster.core.plan;

/** The kinds of memory through which a pair tries to link, fastest first. */
public enum Tier {
  DEVICE,
  CUMEM_HOST,
  /** The last resort, which needs nothing of the peer's GPU. */
  HOST
}
