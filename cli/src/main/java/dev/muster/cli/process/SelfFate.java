package dev.muster.cli.process;

import dev.muster.cli.job.Libc;
import dev.muster.harness.probe.Fate;
import dev.muster.platform.Platform;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Faults that strike a real process: it sends itself the real signal. */
final class SelfFate implements Fate {
  static final int SIGCONT = 18;
  private static final int SIGKILL = 9;
  private static final int SIGSTOP = 19;
  private static final int PR_SET_PDEATHSIG = 1;

  private final Platform bare;
  private final Consumer<Message.Kind> announce;
  private @Nullable Thread executioner;
  private boolean over;

  /** {@code announce} tells the command what is about to happen. */
  SelfFate(Platform bare, Consumer<Message.Kind> announce) {
    this.bare = bare;
    this.announce = announce;
  }

  @Override
  public synchronized void kill() {
    announce.accept(Message.Kind.DYING);
    Libc.call("raise", SIGKILL);
  }

  @Override
  public void stall() {
    // A stopped process could not notice that the command has died.
    Libc.call("prctl", PR_SET_PDEATHSIG, SIGCONT, 0, 0, 0);
    announce.accept(Message.Kind.STALLING);
    Libc.call("raise", SIGSTOP);
  }

  @Override
  public synchronized void killAfter(Duration grace) {
    if (executioner == null) {
      executioner = Thread.ofPlatform().daemon().start(() -> killUnlessSpared(grace));
    }
  }

  @Override
  public void loseGpu(int rank) {
    throw new UnsupportedOperationException("only the simulator can lose a GPU");
  }

  @Override
  public Platform outsider() {
    return bare;
  }

  /** The run is over, so the process is spared for the next. */
  synchronized void end() {
    over = true;
    if (executioner != null) {
      executioner.interrupt();
    }
  }

  private void killUnlessSpared(Duration grace) {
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
