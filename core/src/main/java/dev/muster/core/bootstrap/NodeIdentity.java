package dev.muster.core.bootstrap;

import dev.muster.core.settings.Settings;
import dev.muster.platform.Platform;
import dev.muster.platform.Storage;
import java.util.Optional;

/** Measures which ranks can share memory. NodeServer names prove nothing, so they play no part. */
final class NodeIdentity {
  private NodeIdentity() {}

  /** Equal for the ranks of one node. */
  static String key(Platform platform, Settings settings, int rank) {
    return settings.forceNetwork() ? "rank " + rank : place(platform, settings, rank);
  }

  /** Equal for ranks on one kernel that can also meet at a Unix socket. */
  static String place(Platform platform, Settings settings, int rank) {
    Storage storage = platform.storage();
    Optional<String> boot = storage.readText("/proc/sys/kernel/random/boot_id").map(String::strip);
    Optional<String> meeting =
        settings.socketDirectory().or(() -> storage.readLink("/proc/self/ns/net"));
    // A rank that cannot tell where it is still works, over the network.
    return boot.isPresent() && meeting.isPresent()
        ? boot.get() + " " + meeting.get()
        : "rank " + rank;
  }
}
