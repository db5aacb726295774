package dev.muster.core.collective;

import dev.muster.core.link.Links;
import dev.muster.core.support.Deadline;
import dev.muster.platform.Step;
import java.util.List;

/** Runs steps on a rank's processor. */
public sealed interface Engine permits GpuEngine, CpuEngine {
  /** Runs steps that wait for no peer, and waits for them. */
  void runAlone(List<Step> steps);

  /** Lets {@link #enqueue} use these links. */
  void connect(Links links);

  void enqueue(Collective collective, long stream);

  /** Waits for all that was enqueued, or for the job to fail. */
  void drain();

  /** As {@link #drain}, and waits for the stream's other work too. */
  void await(long stream);

  /** Whether all that was enqueued ends, in any way, by the deadline. Deaf to interrupts. */
  boolean endsBy(Deadline deadline);

  /** Waits, however long it takes, until nothing that was enqueued can touch memory any more. */
  void settle();
}
