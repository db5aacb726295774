package dev.muster.harness.real;

import dev.muster.harness.fault.Effect;
import dev.muster.harness.probe.ProcessControl;
import dev.muster.platform.Platform;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** The faults of one run that act on a real process. Its parent sends the signals. */
final class RealProcessControl implements ProcessControl {
  private final RankProcess process;
  private @Nullable Thread killer;
  private boolean over;

  RealProcessControl(RankProcess process) {
    this.process = process;
  }

  @Override
  public synchronized void kill() {
    process.send(new WorkerMessage.Dying(process.report()));
    new Semaphore(0).acquireUninterruptibly();
  }

  @Override
  public void stall() {
    process.request(WorkerMessage.Request.STALL).join();
  }

  @Override
  public synchronized void killAfter(Duration grace) {
    if (killer == null) {
      killer = Thread.ofPlatform().daemon().start(() -> killUnlessEnded(grace));
    }
  }

  @Override
  public void loseGpu(int rank) {
    throw new UnsupportedOperationException("only the simulator can lose a GPU");
  }

  @Override
  public void suffer(Effect.Outage outage) {
    if (!outage.equals(new Effect.Partition(Effect.MAX_TIME))) {
      throw new UnsupportedOperationException("a real host can only be cut off for good");
    }
    process.request(WorkerMessage.Request.PARTITION).join();
  }

  @Override
  public Platform outsider() {
    return process.platform();
  }

  /** The run is over, so the process is kept for the next. */
  synchronized void end() {
    over = true;
    if (killer != null) {
      killer.interrupt();
    }
  }

  private void killUnlessEnded(Duration grace) {
    try {
      Thread.sleep(grace);
    } catch (InterruptedException expected) {
      // It ended within the grace.
    }
    synchronized (this) {
      if (!over) {
        kill();
      }
    }
  }
}
