package dev.muster.core;

import dev.muster.Options;
import dev.muster.core.context.Identity;
import dev.muster.core.context.JoinContext;
import dev.muster.core.network.OpenNetwork;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Owner;
import dev.muster.platform.Platform;
import java.util.List;

/**
 * The network that a rank in this process would use to reach other hosts.
 *
 * @param name as {@code NCCL_NET} would give it
 * @param description what it is and what it can do
 * @param notes why each network before it was passed over
 */
public record NetworkReport(String name, String description, List<String> notes) {
  /** Copies. */
  public NetworkReport {
    notes = List.copyOf(notes);
  }

  /**
   * Chooses as joining does, which starts a plugin if there is one. It connects to nothing.
   *
   * @throws dev.muster.MusterException if no network can be used, or a plugin blocks past the
   *     time-out
   */
  public static NetworkReport of(Platform platform, Options options) {
    JoinContext context =
        JoinContext.of(
            platform, Settings.read(platform, options, true), Identity.ofJob(options), 0, 1);
    context.failure().step("choosing a network");
    Owner owner = new Owner();
    try {
      OpenNetwork network = OpenNetwork.examine(context, owner);
      return new NetworkReport(
          network.name(), network.description(network.fastestDevice()), network.notes());
    } catch (RuntimeException e) {
      throw context.failure().fail(e);
    } finally {
      owner.unwind(context.log()::warn);
    }
  }
}
