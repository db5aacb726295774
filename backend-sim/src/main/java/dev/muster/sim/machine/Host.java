package dev.muster.sim.machine;

import dev.muster.Internal;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.UUID;

/**
 * One computer. Neither field identifies it: hosts may share a name, and clones a boot id.
 *
 * @param name its host name
 * @param bootId the text of {@code /proc/sys/kernel/random/boot_id}
 */
public record Host(String name, UUID bootId) {
  /** Checks that both are given. */
  @Internal
  public Host {
    Objects.requireNonNull(name, "name");
    Objects.requireNonNull(bootId, "bootId");
  }

  /** A host with this name and boot id. */
  public static Host of(String name, UUID bootId) {
    return new Host(name, bootId);
  }

  /** The host with this number: {@code node0}, {@code node1} and so on, each with its own boot. */
  public static Host numbered(int number) {
    return new Host(
        "node" + number,
        UUID.nameUUIDFromBytes(("boot " + number).getBytes(StandardCharsets.UTF_8)));
  }
}
