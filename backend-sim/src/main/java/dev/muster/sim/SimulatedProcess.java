package dev.muster.sim;

import dev.muster.Backend;
import dev.muster.platform.CudaError;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import java.util.List;

/**
 * A process of a {@link Simulation}. It exits once the threads given to {@link #start} have all
 * ended. Tasks that it started through its platform are daemons: they get two more seconds of
 * virtual time, and are then listed as leaks.
 *
 * <p>Call these methods before the run, after it, from a simulated thread or from a {@linkplain
 * Simulation#after timed action}. When free-running, call them from any thread; a process then
 * lasts until {@link #exit} or the end of {@link Simulation#run}.
 */
public interface SimulatedProcess {
  /** Where a process is in its life. */
  enum State {
    /** It has not ended. */
    RUNNING,
    /** It is between {@link #stop} and {@link #resume}. */
    STOPPED,
    /** It ended by itself. */
    EXITED,
    /** It was killed, or was still there when the run hung. */
    KILLED,
    /** It called {@code abort}, or touched memory that it may not. */
    CRASHED
  }

  /** What a thread does. What it throws goes into the report. You may implement it. */
  @FunctionalInterface
  interface Body {
    /** Runs on the simulated thread. */
    void run() throws Exception;
  }

  /** Which of the machine's processes this is. */
  int index();

  /** Its host's place in the machine's list. */
  int host();

  /** Its name in reports. */
  String name();

  /** Its view of the machine, for its own threads only. */
  Platform platform();

  /** Opens a backend, as {@code CudaBackend.open} does. For its own threads only. */
  Backend openCudaBackend();

  /** Opens a backend, as {@code HostBackend.open} does. For its own threads only. */
  Backend openHostBackend();

  /** Where it is in its life. */
  State state();

  /** Starts a thread. In a process that has ended, the thread never runs. */
  Tasks.Task start(String name, Body body);

  /**
   * Ends the process as {@code SIGKILL} does, unless it has ended. Its robust mutexes are abandoned
   * at once, and its descriptors close a little later.
   *
   * @throws ProcessKilled if the caller is one of its threads
   */
  void kill();

  /** As {@link #kill}, but what the process still holds is listed as leaks. */
  void exit();

  /**
   * Stops every thread as {@code SIGSTOP} does; work on devices goes on. If the caller is one of
   * them, this returns after {@link #resume}.
   */
  void stop();

  /** Lets a stopped process go on. */
  void resume();

  /**
   * Ends its context on a device, if it has one, as a sticky error does: the context's work is
   * dropped, and every later call in it fails with this error.
   */
  void failContext(int ordinal, CudaError error);

  /** What it holds now, oldest first. */
  List<Held> held();
}
