package dev.muster.core.network;

import dev.muster.core.support.Interrupts;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.LinkedHashMap;
import java.util.Map;

/** One wait for several sockets. */
final class Watch {
  private static final long BLIND_PAUSE_NANOS = 1_000_000;

  private final Map<Integer, Integer> events = new LinkedHashMap<>();

  void add(Plug plug, boolean toRead, boolean toWrite) {
    events.put(
        plug.socket(), (toRead ? Descriptors.READABLE : 0) | (toWrite ? Descriptors.WRITABLE : 0));
  }

  /** Waits, and says whether any socket is ready. */
  boolean await(Platform platform, long nanos) {
    int[] sockets = new int[events.size()];
    int[] wanted = new int[sockets.length];
    int count = 0;
    for (Map.Entry<Integer, Integer> entry : events.entrySet()) {
      sockets[count] = entry.getKey();
      wanted[count++] = entry.getValue();
    }
    int[] ready;
    try {
      ready = platform.descriptors().poll(sockets, wanted, nanos);
    } catch (PlatformException e) {
      // No call blocks, so trying them all after a pause does as well.
      Interrupts.sleep(platform.tasks(), BLIND_PAUSE_NANOS);
      return true;
    }
    boolean any = false;
    for (int i = 0; i < count; i++) {
      events.put(sockets[i], ready[i]);
      any |= ready[i] != 0;
    }
    return any;
  }

  /** What was ready: nothing, if the socket was not watched. */
  int ready(Plug plug) {
    return events.getOrDefault(plug.socket(), 0);
  }
}
