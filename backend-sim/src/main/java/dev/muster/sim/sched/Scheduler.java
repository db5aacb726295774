package dev.muster.sim.sched;

import dev.muster.sim.Hang;
import dev.muster.sim.SimulatedProcess;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs threads and activities one at a time, so that the simulated world needs no locks. */
public abstract sealed class Scheduler permits SeededScheduler, FreeScheduler {
  /** The deadline of a wait that has none. */
  public static final long NEVER = Long.MAX_VALUE;

  /** For {@link #enter}: the call may change something. */
  public static final long ACTS = Long.MIN_VALUE;

  /** For {@link #enter}: the call says nothing about whether its thread is spinning. */
  public static final long NEUTRAL = Long.MIN_VALUE + 1;

  /** As {@link #NEUTRAL}, and no other thread can tell when it was made, so none need run first. */
  public static final long PRIVATE = Long.MIN_VALUE + 2;

  private final SeededRandom random;

  /** The threads that were started and have not ended. */
  final List<SimThread> threads = new ArrayList<>();

  /** Those who wait for a thread without being one of any process. */
  final SimThreadGroup outsiders = new SimThreadGroup("no process", (_, _) -> {});

  private int actors;
  long calls;
  long hash;

  Scheduler(long seed) {
    random = new SeededRandom(seed);
  }

  public final SeededRandom random() {
    return random;
  }

  public final long calls() {
    return calls;
  }

  /** Empty unless a seed repeats the run. */
  public String traceHash() {
    return HexFormat.of().toHexDigits(SeededRandom.mix(hash));
  }

  /** The time after a delay; {@link #NEVER} if that overflows. */
  public final long deadlineIn(long nanos) {
    long now = now();
    return nanos >= NEVER - now ? NEVER : now + Math.max(0, nanos);
  }

  /** Runs an action after a delay, outside every thread. */
  public final Timer after(long nanos, Runnable action) {
    return new Timer(this, nanos, action);
  }

  /** Starts a thread. */
  public final SimThread start(
      SimThreadGroup threadGroup, String name, SimulatedProcess.Body body) {
    var started = new SimThread(this, threadGroup, name, self -> newThread(self, body));
    threadGroup.threads.add(started);
    threads.add(started);
    launch(started);
    return started;
  }

  /** Nanoseconds since the simulation began. */
  public abstract long now();

  /**
   * Begins a platform call: lets others run, and returns the calling thread.
   *
   * @param threadGroup that of the platform which was called
   * @param question {@link #ACTS}, {@link #NEUTRAL}, or for a call that only looks, what it looks
   *     at
   * @throws ProcessKilled if the thread's process has ended
   */
  public abstract SimThread enter(SimThreadGroup threadGroup, String call, long question);

  /** The clock as a thread of this crew reads it. */
  public abstract long readClock(SimThreadGroup threadGroup);

  /** The calling thread, if it is a simulated one. */
  public abstract @Nullable SimThread caller();

  /** The thread that is in a call to this crew's platform. */
  public abstract SimThread self(SimThreadGroup threadGroup);

  /** Whether a crew's threads can no longer change anything. */
  public boolean isDead(SimThreadGroup threadGroup) {
    return threadGroup.dead;
  }

  /** Keeps a crew's threads from running, or lets them again. */
  public abstract void setStopped(SimThreadGroup threadGroup, boolean stopped);

  /** Makes each of a crew's threads unwind. */
  public abstract void kill(SimThreadGroup threadGroup);

  /** Runs until every thread has ended, or says why they will not. */
  public abstract Optional<Hang> runToEnd();

  /** Unwinds the threads that a hang left. */
  public abstract void unwind();

  /** Does something to the simulated world on behalf of code outside it. */
  public abstract <T> T exclusively(Supplier<T> action);

  /** As {@link #exclusively}, with no result. */
  public final void run(Runnable action) {
    exclusively(
        () -> {
          action.run();
          return true;
        });
  }

  /** Makes a part of the platform safe for the threads that may call it. */
  public abstract <T> T guard(Class<T> type, T part);

  abstract Thread newThread(SimThread self, SimulatedProcess.Body body);

  abstract void launch(SimThread thread);

  abstract void giveWay(SimThread thread);

  abstract void block(SimThread thread, long deadline);

  abstract void suspend(StateMachine activity, long deadline);

  abstract void resume(Actor actor);

  final int nextActorId() {
    return actors++;
  }

  final void record(Actor actor, long what) {
    hash = (Long.rotateLeft(hash, 23) ^ actor.id ^ (what << 20)) * 0x9e3779b97f4a7c15L + 1;
  }

  final void retire(SimThread thread, @Nullable Throwable thrown) {
    thread.ended = true;
    threads.remove(thread);
    thread.threadGroup.threads.remove(thread);
    thread.joiners.wakeAll();
    if (!thread.threadGroup.dead) {
      thread.threadGroup.listener.ended(thread, thrown);
    }
  }
}
