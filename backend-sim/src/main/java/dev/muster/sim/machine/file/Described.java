package dev.muster.sim.machine.file;

import dev.muster.Internal;
import dev.muster.sim.machine.Machine;
import java.util.List;

/**
 * A machine as a file describes it.
 *
 * @param machine the machine
 * @param assumptions what was assumed where the file is silent, a sentence each
 */
public record Described(Machine machine, List<String> assumptions) {
  /** Copies the list. */
  @Internal
  public Described {
    assumptions = List.copyOf(assumptions);
  }
}
