package dev.muster;

import java.time.Duration;
import java.util.Map;

/**
 * What a rank has done on a communicator so far.
 *
 * @param calls its collective calls and transfers, of which the join is the first
 * @param bytes the sum of their {@linkplain Operation#bytes sizes}
 * @param waits how long it has waited for each peer, by rank. A sample is taken every 25 ms
 */
public record Counters(long calls, long bytes, Map<Integer, Duration> waits) {
  /** It may gain components. */
  @Internal
  public Counters {}
}
