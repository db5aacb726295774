package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.sim.Hang;
import dev.muster.sim.Report;
import dev.muster.sim.Violation;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.process.Client;
import dev.muster.sim.race.Accessor;
import dev.muster.sim.race.Timeline;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import dev.muster.sim.sched.StateMachine;
import dev.muster.sim.sched.WaitQueue;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One thing in a stream. It starts once what it follows is done and all that is ahead of it in its
 * hardware queue has left the queue.
 */
abstract class Work extends StateMachine {
  final SimStream stream;
  final SimContext context;
  private final String name;
  private final Timeline timeline;
  private final List<Work> predecessors = new ArrayList<>(1);
  private final List<Work> successors = new ArrayList<>(1);
  private final WaitQueue waiters = new WaitQueue();
  private @Nullable Work ahead;
  private @Nullable Work behind;
  private boolean leftQueue;
  private boolean advancedToEnd;

  /** Where links are modelled, when the bytes of its last step arrive. */
  private long arrival;

  private boolean done;
  private long doneNanos;
  private @Nullable Throwable site;
  private int blocksResident;
  private Supplier<String> reason = () -> "its turn";

  Work(SimStream stream, String name) {
    super(stream.context.driverState.client.scheduler());
    this.stream = stream;
    this.context = stream.context;
    this.name = name;
    this.timeline = context.driverState.client.races().host().fork();
  }

  /** Work that is done in one step and takes no multiprocessor. */
  static Work of(SimStream stream, String name, Consumer<Timeline> action) {
    return new Work(stream, name) {
      @Override
      boolean advance() {
        action.accept(timeline());
        return true;
      }
    };
  }

  /** Work that does nothing, and is there to be waited for. */
  static Work marker(SimStream stream, String name) {
    return of(stream, name, _ -> {});
  }

  /**
   * Its place in the race check. When it starts, this is after all that it follows. Whatever is
   * forked from it must be joined to it again before it ends.
   */
  final Timeline timeline() {
    return timeline;
  }

  /** Whether it is Muster's own kernel. */
  boolean isCollective() {
    return false;
  }

  /** Does a little, and says whether that was all. */
  abstract boolean advance();

  @Override
  protected final void step() {
    try {
      if (!advancedToEnd && !isInFlight()) {
        advancedToEnd = advance();
        arrival = context.bus.takeArrival();
      }
      if (isInFlight()) {
        reason = () -> "its bytes to arrive";
        sleepUntil(arrival);
      } else if (advancedToEnd) {
        finish();
      }
    } catch (BadAccess e) {
      context.driverState.client.report(e, describe(), site());
      context.fail(
          e.kind() == Violation.Kind.MISALIGNED
              ? CudaError.MISALIGNED_ADDRESS
              : CudaError.ILLEGAL_ADDRESS);
    } catch (Throwable e) {
      Client client = context.driverState.client;
      client.journal().add(new Report.Uncaught(client.name(), describe(), e));
      context.fail(CudaError.LAUNCH_FAILED);
    }
  }

  private boolean isInFlight() {
    return arrival > 0 && !done && context.driverState.client.scheduler().now() < arrival;
  }

  /** Fails the context, as a device-side assertion does. Returns true, for {@link #advance}. */
  final boolean failAssertion() {
    context.fail(CudaError.ASSERT);
    return true;
  }

  /** Reports that the work does something undefined. */
  final void undefined(String problem) {
    context.driverState.client.report(
        Violation.Kind.UNDEFINED_USE,
        describe() + " " + problem,
        List.of(Violation.Stack.of("enqueued", site())));
  }

  final void enqueuedAt(Throwable site) {
    this.site = site;
    // The accessor outlives the work, so it must not hold on to it.
    String what = name;
    SimStream where = stream;
    timeline.actAs(
        new Accessor(
            context.driverState.client.name(),
            () -> what + " on " + where.describe(),
            site,
            context,
            isCollective(),
            context.driverState.client.scheduler().now()));
  }

  /** Has it wait for other work, of any context. */
  final Work runAfter(@Nullable Work earlier) {
    if (earlier != null && earlier.done) {
      timeline.join(earlier.timeline);
    } else if (earlier != null && !predecessors.contains(earlier)) {
      predecessors.add(earlier);
      earlier.successors.add(this);
    }
    return this;
  }

  final boolean isDone() {
    return done;
  }

  /** The time at which it was done. */
  final long doneNanos() {
    return doneNanos;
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
    blocksResident += context.queues.occupy(blocks - blocksResident);
    if (blocksResident > 0) {
      leaveQueue();
    }
    return blocksResident;
  }

  /** Sleeps until another kernel ends. */
  final boolean waitForRoom(int blocks) {
    context.queues.roomFreed.add(this);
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
    doneNanos = context.driverState.client.scheduler().now();
    sleep();
    waiters.wakeAll();
  }

  final String describe() {
    return name + " on " + stream.describe();
  }

  final Hang.Waiter asWaiter() {
    return new Hang.Waiter(
        context.driverState.client.name(),
        describe(),
        waitsFor(),
        Violation.Stack.of("", site()).frames());
  }

  private Throwable site() {
    return Objects.requireNonNull(site);
  }

  private String waitsFor() {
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
    context.queues.retire(this);
    if (blocksResident > 0) {
      context.queues.vacate(blocksResident);
    }
    releaseSuccessors();
  }

  final void releaseSuccessors() {
    for (Work successor : successors) {
      successor.timeline.join(timeline);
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
