package dev.muster.cli.doctor.survey;

/**
 * One measurement. GPUs are given by CUDA ordinal.
 *
 * @param peer the GPU that a pair's copy went to; otherwise the same as {@code gpu}
 */
public record Measurement(Measurement.Kind kind, int gpu, int peer, double value) {
  /** The figure as a speed, of which more is better. */
  double rate() {
    return kind == Kind.LATENCY ? 1 / value : value;
  }

  /** What was measured. */
  public enum Kind {
    /** GB/s of a copy within the GPU's memory, counting bytes read and bytes written. */
    MEMORY,
    /** GB/s of a copy to pinned host memory. */
    TO_HOST,
    /** GB/s of a copy from pinned host memory. */
    FROM_HOST,
    /** GB/s of a copy to the peer. */
    BANDWIDTH,
    /** Microseconds for each of many small copies to the peer. */
    LATENCY
  }
}
