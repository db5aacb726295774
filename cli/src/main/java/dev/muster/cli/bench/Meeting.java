package dev.muster.cli.bench;

import dev.muster.UniqueId;
import java.lang.foreign.MemorySegment;

/** How the benchmark's ranks keep in step, by means that are not what is being measured. */
interface Meeting {
  /** The most that {@link #notice} holds. */
  int NOTICE_BYTES = UniqueId.BYTES;

  /** Waits for all ranks. */
  void meet();

  /** Memory that all ranks see: rank 0 writes it before a meeting, and all read it after. */
  MemorySegment notice();
}
