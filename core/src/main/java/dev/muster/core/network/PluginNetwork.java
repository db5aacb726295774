package dev.muster.core.network;

import dev.muster.platform.PlatformException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Carries exchanges through a plugin, with a connection for each direction that is used. */
final class PluginNetwork implements Carrier {
  private final Device device;
  private final List<PluginLink.Range> shared = new ArrayList<>();
  private final Map<Integer, PluginLink> outgoing = new HashMap<>();
  private final Map<Integer, PluginLink> incoming = new HashMap<>();

  PluginNetwork(Device device) {
    this.device = device;
  }

  @Override
  public void register(long address, long bytes) {
    // These versions count bytes in an int. What lies beyond is copied.
    shared.add(new PluginLink.Range(address, (int) Math.min(bytes, Integer.MAX_VALUE)));
  }

  @Override
  public void exchange(List<Piece> sends, List<Piece> receives) {
    device
        .errands()
        .run(
            () -> {
              Set<PluginLink> busy = new LinkedHashSet<>();
              receives.forEach(piece -> busy.add(queue(piece, false)));
              sends.forEach(piece -> busy.add(queue(piece, true)));
              while (!busy.isEmpty()) {
                device.errands().awaitProgress(() -> advance(busy));
                busy.removeIf(link -> !link.isBusy());
              }
            });
  }

  private PluginLink queue(Piece piece, boolean out) {
    PluginLink link =
        (out ? outgoing : incoming)
            .computeIfAbsent(
                piece.rank(),
                peer -> device.errands().asking(() -> new PluginLink(device, peer, out, shared)));
    link.queue(piece);
    return link;
  }

  private static boolean advance(Set<PluginLink> busy) {
    boolean moved = false;
    for (PluginLink link : busy) {
      try {
        moved |= link.advance();
      } catch (PlatformException e) {
        throw Broken.or(e, link.peer());
      }
    }
    return moved;
  }
}
