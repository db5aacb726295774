package dev.muster.core.collective;

import dev.muster.core.link.Links;
import dev.muster.core.support.Deadline;
import dev.muster.platform.Step;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs steps on a rank's processor. */
public abstract sealed class Engine permits GpuEngine, CpuEngine {
  Engine() {}

  /** Runs steps that wait for no peer, and waits for them. */
  public abstract void runAlone(List<Step> steps);

  /** Lets operations use these links. */
  public abstract void connect(Links links);

  /** Waits for all that was enqueued, or for the job to fail. */
  public abstract void drain();

  /** As {@link #drain}, and waits for the stream's other work too. */
  public abstract void await(long stream);

  /** Whether all that was enqueued ends, in any way, by the deadline. Deaf to interrupts. */
  public abstract boolean endsBy(Deadline deadline);

  /** Waits, however long it takes, until nothing that was enqueued can touch memory any more. */
  public abstract void settle();

  abstract boolean isCapturing(long stream);

  /** Gets ready for an operation's actions. Unless it may wait, null asks for another try. */
  abstract @Nullable Mode begin(Program program, long stream, boolean mayWait);

  abstract Barriers barriers(Mode mode);

  abstract List<Action> compile(List<Step> steps, Mode mode, Program.Party party);
}
