package dev.muster.harness.probe;

import dev.muster.platform.NetPlugin;
import dev.muster.platform.PlatformException;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Fails a plugin's connects. One that takes several tries holds something between them, which only
 * its end releases. So an error that strikes a later try is kept until the plugin has finished.
 */
final class ConnectFaults {
  /** Those under way, by the address of their handle, each with the error that it will end in. */
  private final Map<Long, Optional<PlatformException>> begun = new ConcurrentHashMap<>();

  OptionalLong tryOnce(
      NetPlugin plugin, int device, long handle, Optional<PlatformException> injected) {
    Optional<PlatformException> earlier = begun.remove(handle);
    if (earlier == null && injected.isPresent()) {
      throw injected.get();
    }
    Optional<PlatformException> error = earlier == null ? injected : earlier.or(() -> injected);
    OptionalLong comm = plugin.connect(device, handle);
    if (comm.isEmpty()) {
      begun.put(handle, error);
    } else if (error.isPresent()) {
      plugin.closeSend(comm.getAsLong());
      throw error.get();
    }
    return comm;
  }
}
