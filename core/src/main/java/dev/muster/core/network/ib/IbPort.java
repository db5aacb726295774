package dev.muster.core.network.ib;

import dev.muster.platform.Verbs;

/**
 * An active port, which is one device of the network.
 *
 * @param pciPath its card's place under {@code /sys/devices}; empty if it has none
 */
record IbPort(String card, int number, Verbs.Port state, Verbs.GidEntry gid, String pciPath) {
  /** As {@code NCCL_IB_HCA} writes it. */
  String name() {
    return card + ":" + number;
  }
}
