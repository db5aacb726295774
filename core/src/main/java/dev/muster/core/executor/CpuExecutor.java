package dev.muster.core.executor;

import dev.muster.core.context.JoinContext;
import dev.muster.core.control.Activity;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Region;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.StepList;
import dev.muster.platform.Tasks;
import dev.muster.platform.internal.HostBus;
import dev.muster.platform.internal.Interpreter;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Runs step lists on the calling thread, so nothing is ever left enqueued. */
public final class CpuExecutor extends Executor {
  /** A network that never blocks, which the calling thread drives itself to spare a hand-over. */
  public interface InlineNetwork {
    /** Says whether anything moved. */
    boolean doWork();

    /** Waits until something may move, for at most this long. */
    void idle(long nanos);

    /** Whether it has bytes to move. */
    boolean isBusy();
  }

  private static final long LEAST_LOOK_NANOS = 20_000;

  private final Interpreter interpreter;
  private final Tasks tasks;
  private @Nullable InlineNetwork network;
  private List<StepList> lists = List.of();
  private int next;
  private boolean running;
  private long issued;
  private final AtomicLong finished = new AtomicLong();

  /** Whether a peer may still be at work in this rank's memory, long after the call has failed. */
  private volatile boolean stranded;

  public CpuExecutor(RankResources resources, Activity activity) {
    super(resources, activity, resources.context().block().address(), 0);
    this.interpreter =
        new Interpreter(new HostBus(context.platform().memory(), context.platform().words()), 0);
    this.tasks = context.platform().tasks();
  }

  public void drive(InlineNetwork inline) {
    network = inline;
  }

  @Override
  public void start(CompiledCall program, long stream) {
    start(program.lists(true));
  }

  private void start(List<StepList> all) {
    issued++;
    lists = all;
    next = 0;
  }

  @Override
  public int advance() {
    while (running || next < lists.size()) {
      if (!running) {
        interpreter.start(lists.get(next++));
        running = true;
      }
      Interpreter.Outcome outcome = interpreter.step();
      if (outcome == Interpreter.Outcome.FINISHED) {
        running = false;
      } else if (outcome == Interpreter.Outcome.ADVANCED) {
        activity.waitEnded();
      } else if (network == null || !network.doWork()) {
        return interpreter.awaitedPeer();
      }
    }
    finished.setRelease(issued);
    return Activity.NOBODY;
  }

  /** Only a wait on the network learns which of its sockets can move again. */
  @Override
  public void poll() {
    if (network != null && network.isBusy()) {
      network.idle(0);
    }
  }

  @Override
  public void complete() {
    long since = 0;
    long progress = -1;
    for (int peer = advance(); peer != Activity.NOBODY; peer = advance()) {
      boolean polls = network != null && network.isBusy();
      if (!polls && lists.get(next - 1).tracks().size() == 1) {
        var _ = waits.forChange(interpreter.awaitedWord(), interpreter.awaitedValue(), peer);
        continue;
      }
      // Only one word can be watched, so the others are looked at now and then.
      long now = tasks.nanoTime();
      since = progress == activity.progress() ? since : now;
      progress = activity.progress();
      long pause = WaitStrategy.pauseAfter(now - since);
      if (polls) {
        Objects.requireNonNull(network).idle(pause);
        waits.look(peer);
      } else {
        var _ =
            waits.forChange(
                interpreter.awaitedWord(),
                interpreter.awaitedValue(),
                peer,
                Math.max(LEAST_LOOK_NANOS, pause));
      }
    }
    activity.waitEnded();
  }

  @Override
  public Runnable check() {
    return () -> {};
  }

  @Override
  void runAlone(StepList list) {
    start(List.of(list));
    complete();
  }

  @Override
  public long ticket() {
    return issued;
  }

  @Override
  public long succeeded() {
    return finished.getPlain();
  }

  @Override
  public long lastGood() {
    return finished.get();
  }

  @Override
  public long ended() {
    return settled ? Long.MAX_VALUE : Region.FOR_EVER - 1;
  }

  @Override
  public void requireSuccess(long ticket) {
    if (ticket > finished.get()) {
      context.failure().throwIfFailed();
    }
  }

  @Override
  public void drain() {
    context.failure().throwIfFailed();
  }

  @Override
  public void await(long stream) {
    drain();
  }

  /** Gives up the call that has failed. Peers get a moment to leave the memory that it offered. */
  @Override
  public void abandon() {
    activity.waitEnded();
    if (running) {
      running = false;
      interpreter.withdraw();
      Deadline deadline = Deadline.after(tasks, JoinContext.ANSWER_TIME);
      stranded = !Interrupts.deferred(() -> WaitStrategy.poll(tasks, () -> !isInUse(), deadline));
    }
  }

  @Override
  public boolean mayStillWrite() {
    return stranded && !settled && isInUse();
  }

  private boolean isInUse() {
    return interpreter.isInUse(
        peer -> context.block().isAttached(context.node().localRankOf(peer)));
  }

  @Override
  public void react() {}

  @Override
  public boolean isHolding() {
    return false;
  }

  @Override
  public boolean endsBy(Deadline deadline) {
    return true;
  }
}
