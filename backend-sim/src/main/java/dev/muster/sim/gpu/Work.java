package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.sim.Report;
import dev.muster.sim.Violation;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Activity;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import dev.muster.sim.sched.WaitQueue;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One thing in a stream. It starts once what it follows is done and all that is ahead of it in its
 * hardware queue has left the queue.
 */
abstract class Work extends Activity {
  final SimStream stream;
  final Context context;
  private final String name;
  private final List<Work> predecessors = new ArrayList<>(1);
  private final List<Work> successors = new ArrayList<>(1);
  private final WaitQueue waiters = new WaitQueue();
  private @Nullable Work ahead;
  private @Nullable Work behind;
  private boolean leftQueue;
  private boolean done;
  private int blocksResident;
  private Supplier<String> reason = () -> "its turn";

  Work(SimStream stream, String name) {
    super(stream.context.session.client.scheduler());
    this.stream = stream;
    this.context = stream.context;
    this.name = name;
  }

  /** Work that is done in one step and takes no multiprocessor. */
  static Work of(SimStream stream, String name, Runnable action) {
    return new Work(stream, name) {
      @Override
      boolean advance() {
        action.run();
        return true;
      }
    };
  }

  /** Does a little, and says whether that was all. */
  abstract boolean advance();

  @Override
  protected final void step() {
    try {
      if (advance()) {
        finish();
      }
    } catch (BadAccess e) {
      context.session.client.report(e.kind(), describe() + " touched " + e.getMessage());
      context.fail(
          e.kind() == Violation.Kind.MISALIGNED
              ? CudaError.MISALIGNED_ADDRESS
              : CudaError.ILLEGAL_ADDRESS);
    } catch (Throwable e) {
      Client client = context.session.client;
      client.journal().add(new Report.Uncaught(client.name(), describe(), e));
      context.fail(CudaError.LAUNCH_FAILED);
    }
  }

  final void runAfter(Work earlier) {
    predecessors.add(earlier);
    earlier.successors.add(this);
  }

  final void queueBehind(Work earlier) {
    if (!earlier.leftQueue) {
      ahead = earlier;
      earlier.behind = this;
    }
  }

  final void wakeIfFree() {
    if (ahead == null && predecessors.isEmpty() && !done) {
      wake();
    }
  }

  /** Takes what room there is for a grid, and returns how many of its blocks now have room. */
  final int occupy(int blocks) {
    blocksResident += context.engine.occupy(blocks - blocksResident);
    if (blocksResident > 0) {
      leaveQueue();
    }
    return blocksResident;
  }

  /** Sleeps until another kernel ends. */
  final boolean waitForRoom(int blocks) {
    context.engine.roomFreed.add(this);
    return waitFor(() -> "room for " + blocks + " blocks, of which " + blocksResident + " have it");
  }

  /** Sleeps until a wait queue wakes it. Returns false, for {@link #advance} to return. */
  final boolean waitFor(Supplier<String> what) {
    reason = what;
    sleep();
    return false;
  }

  final void await(SimThread thread) {
    while (!done) {
      waiters.add(thread);
      thread.await(Scheduler.NEVER, this::describe);
    }
  }

  final void cancel() {
    done = true;
    sleep();
    waiters.wakeAll();
  }

  final String describe() {
    return name + " on " + stream.describe();
  }

  final String waitsFor() {
    if (!predecessors.isEmpty()) {
      return predecessors.getFirst().describe();
    }
    return ahead == null
        ? reason.get()
        : "its hardware queue, which " + ahead.describe() + " holds";
  }

  private void finish() {
    if (done) {
      return;
    }
    cancel();
    leaveQueue();
    context.engine.retire(this);
    if (blocksResident > 0) {
      context.engine.vacate(blocksResident);
    }
    for (Work successor : successors) {
      successor.predecessors.remove(this);
      successor.wakeIfFree();
    }
    successors.clear();
  }

  private void leaveQueue() {
    leftQueue = true;
    if (behind != null) {
      behind.ahead = null;
      behind.wakeIfFree();
      behind = null;
    }
  }
}
