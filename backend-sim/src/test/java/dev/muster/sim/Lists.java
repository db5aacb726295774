package dev.muster.sim;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.Platform;
import dev.muster.platform.Port;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.util.List;

/** Launches step lists in the current context, with a scratch and control words of their own. */
final class Lists {
  /** Waits for a message at the port. */
  static final Step RECEIVE = Step.signal(Step.Kind.DATA, List.of(), List.of(0));

  /** Posts a message to the port. */
  static final Step SEND = Step.signal(Step.Kind.DATA, List.of(0), List.of());

  final long stream;
  final long control;
  final long scratch;

  /** Spare words of pinned memory. */
  final long word;

  /** It leads back to itself. */
  Port port;

  long signature;

  private final Platform platform;
  private final long module;
  private long ticket;

  Lists(Platform platform) {
    this.platform = platform;
    module = platform.kernels().loadSteps();
    stream = platform.streams().create(false);
    scratch = Runs.zeroed(platform, StepList.SCRATCH_BYTES);
    control = Runs.pinnedPage(platform);
    word = control + 1024;
    long words = Runs.zeroed(platform, StepList.MAX_BLOCKS * Port.CONTROL_BYTES);
    port = new Port(0, words, words, 0, 0, 2, 0, 0, 1);
  }

  /** A copy of whole 32-bit words. */
  static Step copy(long to, long from, long bytes) {
    return Step.of(
        List.of(Move.copy(List.of(new Move.Local(to)), new Move.Local(from), bytes / Float.BYTES)));
  }

  static Step sum(long to, List<Long> from, int count) {
    return Step.of(
        List.of(
            new Move(
                List.of(new Move.Local(to)),
                from.stream().<Move.Operand>map(Move.Local::new).toList(),
                count,
                1)));
  }

  /** Each block takes {@code chunk} elements of each move. */
  void launch(int blocks, int chunk, Step... steps) {
    Loop loop =
        new Loop(
            List.of(steps.length > 0 ? steps : new Step[] {Step.of(List.of())}),
            Loop.When.ALWAYS,
            blocks,
            1,
            chunk,
            DataType.FLOAT32,
            ReduceOp.SUM,
            new Loop.Signature(signature, 0));
    var list =
        new StepList(
            List.of(List.of(loop)), List.of(port), null, scratch, control, 1, false, false);
    platform.kernels().launchSteps(module, list, stream, ++ticket);
  }

  void launch(int blocks, Step... steps) {
    launch(blocks, 1 << 20, steps);
  }

  /** Whether the last list ends within a second. */
  boolean ends() throws InterruptedException {
    platform.tasks().sleep(Runs.SECOND);
    return platform.words().load(control + StepList.DONE) == ticket;
  }

  void run(Step... steps) {
    launch(1, steps);
    platform.streams().synchronize(stream);
  }

  void setStatus(long status) {
    platform.words().store(control + StepList.STATUS, status);
  }
}
