package dev.muster.sim.verbs;

import dev.muster.platform.Verbs.Span;
import dev.muster.sim.Violation;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.memory.Place;
import dev.muster.sim.process.Client;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A protection domain, which decides what memory a work request may touch. */
final class Domain {
  /** A registration. Its handle is also both of its keys. */
  record Region(Domain domain, Mapping mapping, long address, long bytes, boolean readable) {
    Place place(Span span) {
      return new Place(mapping.pages(), span.address() - mapping.address());
    }
  }

  final SimVerbs.Context context;
  final Map<Integer, Region> regions = new HashMap<>();
  private final Client client;
  private final AddressSpace space;

  Domain(SimVerbs.Context context, Client client, AddressSpace space) {
    this.context = context;
    this.client = client;
    this.space = space;
  }

  /** The region that a span's key names, if the span lies within it. */
  @Nullable Region find(Span span) {
    Region region = regions.get(span.key());
    if (region == null
        || span.address() < region.address
        || span.address() + span.bytes() > region.address + region.bytes) {
      return null;
    }
    if (!region.mapping.equals(space.find(span.address()))) {
      client.report(
          Violation.Kind.FREED_MEMORY,
          "a network card was asked for 0x%x, which was freed or unmapped"
              .formatted(span.address()));
      return null;
    }
    return region;
  }
}
