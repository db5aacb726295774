package dev.muster.sim.machine;

/** What happens when one GPU tries to reach another's memory. */
public enum PeerAccess {
  /** The driver claims it, and it works. */
  WORKS,
  /** The driver says that there is none. */
  NONE,
  /** The driver claims it, but refuses to enable it or to map the peer's memory. */
  ENABLE_FAILS,
  /** Every call succeeds and plain copies work, but a kernel's writes never land, as under ACS. */
  WRITES_DROPPED;

  /** What {@code cuDeviceCanAccessPeer} answers. */
  public boolean claimed() {
    return this != NONE;
  }
}
