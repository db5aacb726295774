package dev.muster.sim.machine;

import dev.muster.Internal;

/**
 * What copies reach on a GPU, in GB/s of 10<sup>9</sup> bytes. A speed of 0 is not stated: the
 * simulator then assumes one, and a gate holds a node to none.
 *
 * @param memory within its memory, counting bytes read and bytes written
 * @param hostLink to or from pinned host memory, one way
 * @param nvLink over each of its NVLinks, one way
 */
public record Speeds(double memory, double hostLink, double nvLink) {
  /** No speed is stated. */
  public static final Speeds UNSTATED = new Speeds(0, 0, 0);

  /** Checks the ranges. */
  @Internal
  public Speeds {
    Require.figure("a memory's speed", memory);
    Require.figure("a host link's speed", hostLink);
    Require.figure("an NVLink's speed", nvLink);
  }

  /** A copy with this speed of memory. */
  public Speeds withMemory(double memory) {
    return new Speeds(memory, hostLink, nvLink);
  }

  /** A copy with this speed to the host. */
  public Speeds withHostLink(double hostLink) {
    return new Speeds(memory, hostLink, nvLink);
  }

  /** A copy with this speed for each NVLink. */
  public Speeds withNvLink(double nvLink) {
    return new Speeds(memory, hostLink, nvLink);
  }
}
