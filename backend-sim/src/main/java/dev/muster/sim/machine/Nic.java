package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.List;

/**
 * A network card.
 *
 * @param name such as {@code mlx5_0}
 * @param paths its path to each GPU, in the order of {@link Machine#gpus}
 */
public record Nic(String name, List<PciePath> paths) {
  /** Copies the list. */
  @Internal
  public Nic {
    Require.that(!name.isBlank(), "a network card needs a name");
    paths = List.copyOf(paths);
  }

  /** A card with this path to each GPU. */
  public static Nic of(String name, List<PciePath> paths) {
    return new Nic(name, paths);
  }
}
