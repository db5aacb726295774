package dev.muster.core.collective;

import dev.muster.platform.Step;
import java.util.List;

/**
 * One rank's part in a collective: rounds of steps, as many on every rank. A new one starts here.
 */
public interface Collective {
  /** Not 0, and equal on ranks that agree on the call. */
  int signature();

  long rounds();

  List<Step> round(long index, Barriers barriers);
}
