package dev.muster.cli.bench;

import dev.muster.UniqueId;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** How the benchmark's ranks keep in step, by means that are not what is being measured. */
interface Meeting {
  /** The most that {@link #notice} holds. */
  int NOTICE_BYTES = UniqueId.BYTES;

  /** Waits for all ranks. */
  void meet();

  /** Memory that all ranks see: rank 0 writes it before a meeting, and all read it after. */
  MemorySegment notice();

  /** The nanoseconds since a time by rank 0's clock, so that all ranks decide alike. */
  default long timeSince(long start, int rank) {
    if (rank == 0) {
      notice().set(ValueLayout.JAVA_LONG, 0, System.nanoTime() - start);
    }
    meet();
    long nanos = notice().get(ValueLayout.JAVA_LONG, 0);
    meet();
    return nanos;
  }
}
