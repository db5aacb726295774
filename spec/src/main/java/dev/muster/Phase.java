package dev.muster;

import java.time.Duration;

/**
 * A part of bring-up, as one rank timed it.
 *
 * @param name {@code device}, {@code rendezvous}, {@code plan} or {@code links}
 * @param time how long it took, waiting for other ranks included
 */
public record Phase(String name, Duration time) {
  /** It may gain components. */
  @Internal
  public Phase {}
}
