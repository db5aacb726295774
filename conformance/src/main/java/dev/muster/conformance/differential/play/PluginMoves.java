package dev.muster.conformance.differential.play;

import dev.muster.platform.Plugins;
import java.util.List;

/** The plugin loader, with a library that every machine has and that is no plugin. */
public final class PluginMoves {
  /** That library. */
  public static final String LIBRARY = "libm.so.6";

  static final List<Action> ALL = List.of(new Action("load a plugin", 1, PluginMoves::load));

  private PluginMoves() {}

  private static void load(Hand hand) {
    Plugins plugins = hand.platform.plugins();
    hand.say(plugins.provided().size());
    long library = plugins.load(hand.pick(List.of(LIBRARY, "libnccl-net-absent.so", "")));
    hand.say(plugins.net(library, 4 + hand.below(3)).isPresent());
    hand.say(plugins.collNet(library, 4 + hand.below(3)).isPresent());
    plugins.unload(library);
  }
}
