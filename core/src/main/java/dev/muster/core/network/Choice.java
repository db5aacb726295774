package dev.muster.core.network;

import dev.muster.core.settings.Variables;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Network;
import dev.muster.platform.Plugin;
import java.util.List;
import java.util.Optional;

/**
 * The network that a process uses.
 *
 * @param notes why each one before it was passed over
 */
record Choice(Winner winner, List<String> notes) {
  sealed interface Winner {}

  /** A started plugin or the built-in IB, and its CollNet if that started too. */
  record ThePlugin(
      String name, NetPlugin net, List<Plugin.Properties> devices, Optional<CollNet> collNet)
      implements Winner {}

  record InJava(Network network) implements Winner {}

  record Socket() implements Winner {}

  /** {@code NCCL_NET} allows none that works. */
  record None(Variables.Variable wanted) implements Winner {}

  /** A started CollNet, and the {@linkplain CollNetReduction#bit set} of what it can do. */
  record CollNet(CollNetPlugin plugin, List<Plugin.Properties> devices, long reductions) {}
}
