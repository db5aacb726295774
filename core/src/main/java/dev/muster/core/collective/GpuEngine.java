package dev.muster.core.collective;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.collective.Launcher.Launch;
import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.core.device.Gpu;
import dev.muster.core.link.Links;
import dev.muster.core.plan.Turns;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Patience;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Step;
import dev.muster.platform.Streams;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs steps as kernels on the caller's streams. Each kernel ends by writing its ticket to the
 * board, so the engine knows what is still running without asking a stream that may be gone.
 * Kernels in a graph have no ticket, since nobody counts its replays.
 */
public final class GpuEngine extends Engine {
  /** A launch into a full queue blocks in the driver, beyond the reach of any deadline. */
  private static final int MAX_ENQUEUED = 128;

  /** A stream turns idle a few microseconds after its last kernel has written the ticket. */
  private static final int QUICK_LOOKS = 8;

  private final Job job;
  private final Waits waits;
  private final Gpu gpu;
  private final long boardAddress;
  private final long doneWord;
  private final Crowd crowd;
  private final Launcher launcher;
  private final Runnable checkStream = this::checkStream;
  private final LongConsumer countLaunch = this::countLaunch;
  private final BooleanSupplier isExposed = this::isExposed;
  private volatile boolean exposed;
  private @Nullable Links links;
  private long issued;
  private long finished;
  private long lastStream;
  private long stream;
  private volatile boolean hasCaptured;

  /**
   * Prepares to run on a GPU.
   *
   * @param boardAddress where the GPU sees the board
   * @param scratch zeroed device memory for the kernel
   */
  public GpuEngine(Job job, Waits waits, Gpu gpu, Turns turns, long boardAddress, long scratch) {
    this.job = job;
    this.waits = waits;
    this.gpu = gpu;
    this.boardAddress = boardAddress;
    this.doneWord = job.board().done(job.rank());
    this.crowd = new Crowd(job, waits, turns);
    this.launcher =
        new Launcher(
            gpu.identity().multiprocessors(),
            turns.sharers(job.rank()),
            gpu.identity().streamWaits(),
            turns.neverSpin(),
            scratch,
            boardAddress + job.board().status(job.rank()),
            boardAddress + doneWord);
  }

  @Override
  public void runAlone(List<Step> steps) {
    for (Launch launch : launcher.cut(steps, Mode.SPINNING)) {
      gpu.launch(launch.steps(), Streams.DEFAULT, issued + 1, countLaunch);
    }
    drain();
  }

  @Override
  public void connect(Links connected) {
    links = connected;
    gpu.gate().watch(isExposed);
  }

  @Override
  public void drain() {
    var _ = hasFinished(issued, true);
    job.noticeMismatch();
    job.throwIfFailed();
    waits.checkPeers();
  }

  @Override
  public void await(long awaited) {
    var _ = hasFinished(issued, true);
    boolean idle = false;
    for (int look = 0; look < QUICK_LOOKS && !idle; look++) {
      job.throwIfFailed();
      idle = gpu.isIdle(awaited);
    }
    if (!idle) {
      waits.until(() -> gpu.isIdle(awaited));
    }
    drain();
  }

  @Override
  public boolean endsBy(Deadline deadline) {
    return Interrupts.deferred(
        () -> Patience.poll(job.platform().tasks(), this::hasEnded, deadline));
  }

  @Override
  public void settle() {
    gpu.gate().forget(isExposed);
    try {
      while (!endsBy(job.after(Job.ANSWER_TIME))) {
        // Throws if the context is lost, and with it all that was enqueued.
        checkStream();
      }
      if (hasCaptured) {
        job.board().halt(job.rank());
        gpu.release(() -> job.platform().streams().synchronizeAll());
      }
    } catch (PlatformException lost) {
      job.log().info("no longer waiting for the GPU: " + lost.getMessage());
    }
  }

  @Override
  boolean isCapturing(long asked) {
    return asked != Streams.DEFAULT && gpu.isCapturing(asked);
  }

  @Override
  @Nullable Mode begin(Program program, long next, boolean mayWait) {
    boolean captured = isCapturing(next);
    if (!captured && next != lastStream) {
      // Operations share the scratch memory and the signal words, so they must not overlap.
      if (!hasFinished(issued, mayWait)) {
        return null;
      }
      drain();
      lastStream = next;
    }
    stream = next;
    if (program.party == Program.Party.ALL && !letsReleasesGoFirst(mayWait)) {
      return null;
    }
    if (program.party == Program.Party.ALL
        && !crowd.greet(captured ? -program.signature : program.signature, next, mayWait)) {
      return null;
    }
    if (captured) {
      allowCapture(program);
    }
    // The driver can stall for good where threads of a context first launch graphs that hold
    // streams.
    return Mode.of(crowd.maySpin(program.party) || (captured && !crowd.isEmpty()), captured);
  }

  @Override
  Barriers barriers(Mode mode) {
    return new Barriers(job, Objects.requireNonNull(links), boardAddress, mode.spins);
  }

  @Override
  List<Action> compile(List<Step> steps, Mode mode, Program.Party party) {
    List<Action> actions = new ArrayList<>();
    boolean compared = false;
    for (Launch launch : launcher.cut(steps, mode)) {
      // Every signal for a held wait must be ahead of it, in whichever queue it shares.
      if (!launch.held().isEmpty() && party == Program.Party.PAIRS) {
        crowd.addMeeting(actions, barriers(mode).setters(launch.held()));
      } else if (!launch.held().isEmpty()) {
        crowd.addMeeting(actions, 1);
      }
      boolean exposes = mode == Mode.SPINNING && launch.waits() > 0 && !crowd.isEmpty();
      if (exposes) {
        crowd.addStagger(actions);
        actions.add(this::expose);
      }
      // Where processes take turns on a GPU, a kernel costs a turn and a stream's wait does not.
      boolean needsKernel = !(compared && mode == Mode.HOLDING && launcher.onlyHolds(launch));
      actions.add(mayWait -> enqueue(launch, mode, needsKernel, mayWait));
      compared |= party == Program.Party.ALL && launch.waits() > 0;
      if (mode.spins && party == Program.Party.ALL) {
        // Nothing may be queued behind a spinning kernel before those that it waits for, and no
        // rank may greet anew before all have read this greeting.
        crowd.addMeeting(actions, launch.waits());
      }
      if (exposes) {
        actions.add(_ -> cover());
      }
    }
    return actions;
  }

  /** Before the greeting, since from then on other ranks may be exposed until this one launches. */
  private boolean letsReleasesGoFirst(boolean mayWait) {
    if (crowd.isEmpty() || crowd.isGreeting() || !gpu.gate().isWanted()) {
      return true;
    } else if (mayWait) {
      waits.until(() -> !gpu.gate().isWanted());
    }
    return mayWait;
  }

  private boolean expose(boolean mayWait) {
    boolean passed = tryExpose();
    if (!passed && mayWait) {
      waits.until(this::tryExpose);
    }
    return passed || mayWait;
  }

  private boolean tryExpose() {
    exposed = true;
    if (gpu.gate().isShut()) {
      exposed = false;
    }
    return exposed;
  }

  private boolean cover() {
    exposed = false;
    return true;
  }

  /** A failed rank's kernels wait for nobody. */
  private boolean isExposed() {
    return exposed && !job.hasFailed();
  }

  private void allowCapture(Program program) {
    if (!crowd.mayReplay(program.party)) {
      throw new MusterException(
          Result.INVALID_USAGE,
          "capturing a graph",
          "ranks in one context share a stream or a hardware queue, so a replay could hang",
          "Give each its own stream, raise CUDA_DEVICE_MAX_CONNECTIONS, and unset CUDA_LAUNCH_BLOCKING.");
    }
    hasCaptured = true;
  }

  private boolean enqueue(Launch launch, Mode mode, boolean needsKernel, boolean mayWait) {
    if (!mode.captured && !hasFinished(issued - MAX_ENQUEUED, mayWait)) {
      return false;
    }
    long ticket = mode.captured ? issued : issued + 1;
    try {
      if (!needsKernel) {
        gpu.takeSignals(stream, launch.held(), launcher.done(), ticket, countLaunch);
        return true;
      }
      if (!launch.held().isEmpty() && launcher.streamWaits()) {
        gpu.hold(stream, launch.held());
      }
      gpu.launch(launch.steps(), stream, ticket, countLaunch);
      return true;
    } catch (PlatformException e) {
      MusterException failure = job.fail(e);
      if (!launch.held().isEmpty()) {
        // No ticket will tell when the stream has stopped reading the board.
        Interrupts.sleep(job.platform().tasks(), Job.TICK.toNanos());
      }
      throw failure;
    }
  }

  private void countLaunch(long ticket) {
    issued = ticket;
  }

  private boolean hasFinished(long ticket, boolean mayWait) {
    if (finished < ticket && !mayWait) {
      finished = job.platform().words().load(job.board().address() + doneWord);
    }
    while (finished < ticket && mayWait) {
      finished = waits.forChange(doneWord, finished, checkStream);
    }
    return finished >= ticket;
  }

  /** A kernel that has faulted writes no ticket, but every stream then reports it. */
  private void checkStream() {
    var _ = gpu.isIdle(Streams.DEFAULT);
  }

  private boolean hasEnded() {
    return job.platform().words().load(job.board().address() + doneWord) >= issued;
  }
}
