package dev.muster.sim.machine;

import java.util.List;

/**
 * A network card.
 *
 * @param name such as {@code mlx5_0}
 * @param paths its path to each GPU, in the order of {@link Machine#gpus}
 */
public record Nic(String name, List<PciePath> paths) {
  /** Copies the list. */
  public Nic {
    Require.that(!name.isBlank(), "a network card needs a name");
    paths = List.copyOf(paths);
  }
}
