package dev.muster.sim.sched;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The threads of one process. */
public final class SimThreadGroup {
  /** What the process wants to hear of its threads. */
  public interface Listener {
    /** A thread's body returned, or threw this. Not called once the crew is dead. */
    void ended(SimThread thread, @Nullable Throwable thrown);
  }

  final String name;
  final Listener listener;
  final List<SimThread> threads = new ArrayList<>();
  boolean stopped;
  boolean dead;

  public SimThreadGroup(String name, Listener listener) {
    this.name = name;
    this.listener = listener;
  }

  public boolean isStopped() {
    return stopped;
  }

  public boolean isEmpty() {
    return threads.isEmpty();
  }
}
