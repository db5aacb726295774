package dev.muster.core.collective;

/** Carries out one rank's stream operations. */
public interface Collectives {
  /** Enqueues a call. Passing the same object again is faster than passing an equal one. */
  void enqueue(Call call, long stream);
}
