package dev.muster.core.network;

import dev.muster.core.support.Owner;
import java.util.ArrayList;
import java.util.List;

/** What a network has made for one rank. One thread uses it, and releases it. */
final class NetResources {
  /** Owns what a peer may be waiting on, which is released before all else. */
  final Owner listeners = new Owner();

  final Owner held = new Owner();

  /** Gives the releases that were refused. */
  List<RuntimeException> release() {
    listeners.unwind();
    held.unwind();
    List<RuntimeException> refusals = new ArrayList<>(listeners.takeRefusals());
    refusals.addAll(held.takeRefusals());
    return refusals;
  }
}
