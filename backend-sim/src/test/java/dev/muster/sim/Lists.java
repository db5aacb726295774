package dev.muster.sim;

import dev.muster.platform.Platform;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.util.List;

/** Launches step lists in the current context, with a scratch and control words of their own. */
final class Lists {
  final long stream;
  final long status;
  final long done;
  final long scratch;

  /** A spare word of pinned memory. */
  final long word;

  private final Platform platform;
  private final long module;
  private long ticket;

  Lists(Platform platform) {
    this.platform = platform;
    module = platform.kernels().loadSteps();
    stream = platform.streams().create(false);
    scratch = Runs.zeroed(platform, StepList.SCRATCH_BYTES);
    status = Runs.pinnedPage(platform);
    done = status + 8;
    word = status + 16;
  }

  void launch(int blocks, Step... steps) {
    var list = new StepList(List.of(steps), blocks, scratch, status, done);
    platform.kernels().launchSteps(module, list, stream, ++ticket);
  }

  /** Whether the last list ends within a second. */
  boolean ends() throws InterruptedException {
    platform.tasks().sleep(Runs.SECOND);
    return platform.words().load(done) == ticket;
  }

  void run(Step... steps) {
    launch(1, steps);
    platform.streams().synchronize(stream);
  }

  Step awaitWord() {
    return new Step.Wait(List.of(word), 1);
  }

  Step signalWord() {
    return new Step.Signal(List.of(word), 1);
  }
}
