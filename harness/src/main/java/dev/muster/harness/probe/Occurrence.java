package dev.muster.harness.probe;

import dev.muster.harness.fault.Fault;

/**
 * The {@code nth} pass of a rank through a point.
 *
 * @param ownNth its number among the calls that the rank's code made itself; 0 for one of Muster's
 */
record Occurrence(int rank, String point, int nth, int ownNth) {
  /** Whether the rank's code made the call itself. */
  boolean isOwn() {
    return ownNth > 0;
  }

  /** Its number as a fault counts. */
  int nthFor(Fault fault) {
    return fault.own() ? ownNth : nth;
  }
}
