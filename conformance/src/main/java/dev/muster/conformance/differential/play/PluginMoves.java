package dev.muster.conformance.differential.play;

import dev.muster.platform.Plugins;
import java.util.List;

/** The plugin loader, with a library that every machine has and that is no plugin. */
public final class PluginMoves {
  /** That library. */
  public static final String LIBRARY = "libm.so.6";

  static final List<Action> ALL = List.of(new Action("load a plugin", 1, PluginMoves::load));

  private PluginMoves() {}

  private static void load(MoveEnvironment env) {
    Plugins plugins = env.platform.plugins();
    env.say(plugins.provided().size());
    long library = plugins.load(env.pick(List.of(LIBRARY, "libnccl-net-absent.so", "")));
    env.say(plugins.net(library, 4 + env.below(3)).isPresent());
    env.say(plugins.collNet(library, 4 + env.below(3)).isPresent());
    plugins.unload(library);
  }
}
