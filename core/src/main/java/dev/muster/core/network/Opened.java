package dev.muster.core.network;

import dev.muster.DataType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The network of one rank, ready for use.
 *
 * @param description what a person would want to know of it
 * @param notes why others were passed over
 */
record Opened(
    String name,
    String description,
    List<String> notes,
    Carrier carrier,
    Optional<Reducer> reducer) {
  /** A CollNet, and the groups that this rank has joined in it. */
  static final class Reducer {
    private final Site site;
    private final Errands errands;
    private final Choice.CollNet collNet;
    private final int device;
    private final Map<List<Integer>, CollNetGroup> groups = new HashMap<>();

    Reducer(Site site, Errands errands, Choice.CollNet collNet, int device) {
      this.site = site;
      this.errands = errands;
      this.collNet = collNet;
      this.device = device;
    }

    long reductions() {
      return collNet.reductions();
    }

    void allReduce(
        List<Integer> members, long address, long count, DataType type, Reduction reduction) {
      errands.run(
          () ->
              groups
                  .computeIfAbsent(
                      members,
                      _ -> new CollNetGroup(site, errands, collNet.plugin(), device, members))
                  .allReduce(address, count * type.bytes(), type.bytes(), reduction));
    }
  }
}
