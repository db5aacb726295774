package dev.muster.core.collective;

import dev.muster.MusterException;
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
import java.util.List;
import java.util.Objects;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs steps as kernels on the caller's streams. Each kernel ends by writing its ticket to the
 * board, so the engine knows what is still running without asking a stream that may be gone.
 */
public final class GpuEngine implements Engine {
  /** A launch into a full queue blocks in the driver, beyond the reach of any deadline. */
  private static final int MAX_ENQUEUED = 128;

  private final Job job;
  private final Waits waits;
  private final Gpu gpu;
  private final long boardAddress;
  private final long doneWord;
  private final Crowd crowd;
  private final Launcher launcher;
  private final Runnable checkStream = this::checkStream;
  private final LongConsumer countLaunch = this::countLaunch;
  private @Nullable Barriers spinning;
  private @Nullable Barriers onBoard;
  private long issued;
  private long finished;
  private long lastStream;

  // The launches of the last collective, if it had one round, since calls tend to repeat.
  private @Nullable Collective last;
  private boolean lastSpun;
  private List<Launch> lastLaunches = List.of();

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
            scratch,
            boardAddress + job.board().status(job.rank()),
            boardAddress + doneWord);
  }

  @Override
  public void runAlone(List<Step> steps) {
    launcher.cut(steps, true).forEach(launch -> launch(launch, Streams.DEFAULT));
    drain();
  }

  @Override
  public void connect(Links links) {
    spinning = Barriers.nearest(job, boardAddress, links);
    onBoard = Barriers.onBoard(job, boardAddress, links);
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // The same object has the same steps.
  public void enqueue(Collective collective, long stream) {
    if (stream != lastStream) {
      // Collectives share the scratch memory and the signal words, so they must not overlap.
      drain();
      lastStream = stream;
    }
    boolean spin = crowd.maySpin(collective.signature(), stream);
    for (long round = 0; round < collective.rounds(); round++) {
      if (collective != last || spin != lastSpun || collective.rounds() > 1) {
        lastLaunches =
            launcher.cut(
                collective.round(round, Objects.requireNonNull(spin ? spinning : onBoard)), spin);
        last = collective;
        lastSpun = spin;
      }
      awaitTicket(issued - MAX_ENQUEUED);
      for (int i = 0; i < lastLaunches.size(); i++) {
        enqueue(lastLaunches.get(i), spin, stream);
      }
    }
  }

  @Override
  public void drain() {
    awaitTicket(issued);
    job.noticeMismatch();
    job.throwIfFailed();
  }

  @Override
  public void await(long stream) {
    drain();
    waits.until(() -> gpu.isIdle(stream));
    job.throwIfFailed();
  }

  @Override
  public boolean endsBy(Deadline deadline) {
    return Interrupts.deferred(
        () -> Patience.poll(job.platform().tasks(), this::hasEnded, deadline));
  }

  @Override
  public void settle() {
    try {
      while (!endsBy(job.after(Job.ANSWER_TIME))) {
        // Throws if the context is lost, and with it all that was enqueued.
        var _ = gpu.isIdle(Streams.DEFAULT);
      }
    } catch (PlatformException lost) {
      job.log().info("no longer waiting for the GPU: " + lost.getMessage());
    }
  }

  private void enqueue(Launch launch, boolean spin, long stream) {
    if (launch.held().isPresent()) {
      // Every signal for this wait is now ahead of it, in whichever queue it shares.
      crowd.meet(1);
      launchHeld(launch, launch.held().get(), stream);
    } else {
      launch(launch, stream);
      // Nothing may be queued behind a spinning kernel before those that it waits for.
      crowd.meet(spin ? launch.waits() : 0);
    }
  }

  private void launchHeld(Launch launch, Step.Wait wait, long stream) {
    try {
      if (launcher.streamWaits()) {
        gpu.run(() -> job.platform().streams().waitUntilNonZero(stream, wait.words()));
      }
      launch(launch, stream);
    } catch (PlatformException e) {
      // No ticket will tell when the stream has stopped reading the board.
      MusterException failure = job.fail(e);
      Interrupts.sleep(job.platform().tasks(), Job.TICK.toNanos());
      throw failure;
    }
  }

  private void launch(Launch launch, long stream) {
    gpu.launch(launch.steps(), stream, issued + 1, countLaunch);
  }

  private void countLaunch(long ticket) {
    issued = ticket;
  }

  private void awaitTicket(long ticket) {
    while (finished < ticket) {
      finished = waits.forChange(doneWord, finished, checkStream);
    }
  }

  /** A kernel that has faulted writes no ticket, but every stream then reports it. */
  private void checkStream() {
    var _ = gpu.isIdle(Streams.DEFAULT);
  }

  private boolean hasEnded() {
    return job.platform().words().load(job.board().address() + doneWord) >= issued;
  }
}
