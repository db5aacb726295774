package dev.muster.core.network;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.core.context.Context;
import dev.muster.core.context.JoinContext;
import dev.muster.core.control.Activity;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.device.Processor;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.Driver;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The thread that calls a network for a rank, so that a plugin that blocks cannot hold the program
 * past a deadline. It also releases what the plugin made, however late the plugin lets it.
 */
final class ProxyThread {
  /** How long closing waits for the thread, before it is given up. */
  static final Duration PARTING_TIME = Duration.ofSeconds(2);

  /** A pause adds at most this part to the time for which nothing has moved. */
  private static final int PAUSE_DIVISOR = 8;

  final NetResources resources = new NetResources();

  /** Owns memory that the network is given, which must outlast every call of it. */
  final Owner memory = new Owner();

  /** Keeps the GPU's context, and so that memory, for a thread that has been given up. */
  private final Owner retained = new Owner();

  private final JoinContext context;
  private final Processor processor;
  private final Guard guard;
  private final String name;
  private final Tasks.Task task;
  private final List<RuntimeException> refusals = new ArrayList<>();
  private volatile @Nullable Runnable request;
  private volatile @Nullable Service service;
  private volatile boolean sleeping;
  private volatile boolean closing;
  private @Nullable RuntimeException thrown;
  private boolean ended;
  private boolean givenUp;

  /** What the thread does while the rank has an operation. */
  private record Service(
      Forwarder forwarder, Context context, Activity activity, Activity.Proxy proxy) {
    boolean isNeeded() {
      return !context.failure().hasFailed()
          && (activity.isEnqueuing() || activity.isOnDevice(context));
    }
  }

  /** Starts a thread, which ends as {@code owner} unwinds. */
  ProxyThread(JoinContext context, Processor processor, String kind, Owner owner) {
    this.context = context;
    this.processor = processor;
    this.guard = new Guard(context.platform().tasks());
    this.name = "muster-" + kind + "-" + context.rank();
    this.task = context.platform().tasks().start(name, this::run);
    owner.push(this::close);
  }

  /** Has the thread do something, and waits for that. */
  void call(WaitStrategy wait, Runnable work) {
    guard.change(() -> request = work);
    wait.until(this::isIdle);
    if (isIdle() && thrown != null) {
      throw thrown;
    }
  }

  boolean isIdle() {
    return request == null;
  }

  /** Has the thread forward messages from now on. */
  void serve(Forwarder forwarder, Context rank, Activity activity) {
    Activity.Proxy proxy = activity.addProxy(this::wake);
    guard.change(() -> service = new Service(forwarder, rank, activity, proxy));
  }

  /** For the thread: waits until something is ready, or the job has failed. */
  void await(BooleanSupplier ready) {
    WaitStrategy.upTo(context.platform().tasks(), Options.MAX_TIMEOUT)
        .until(
            () -> {
              context.failure().throwIfFailed();
              return ready.getAsBoolean();
            });
  }

  /** Runs with the rank's GPU current, which is how a plugin learns of it. */
  static void inContext(Processor processor, Runnable work) {
    if (processor instanceof GpuProcessor gpu) {
      gpu.run(work);
    } else {
      work.run();
    }
  }

  private void wake() {
    if (sleeping) {
      guard.change(() -> {});
    }
  }

  private void run() {
    while (awaitWork()) {
      Runnable work = request;
      try {
        inContext(processor, work != null ? work : this::forward);
      } catch (RuntimeException | VirtualMachineError | LinkageError e) {
        if (work != null && e instanceof RuntimeException known) {
          thrown = known;
        } else {
          var _ = context.failure().fail(e);
        }
      }
      if (work != null) {
        request = null;
      }
    }
    Runnable release = () -> refusals.addAll(resources.release());
    try {
      inContext(processor, release);
    } catch (PlatformException noContext) {
      release.run();
    }
    guard.change(() -> ended = true);
    if (guard.get(() -> givenUp)) {
      memory.unwind(context.log()::warn);
      retained.unwind(context.log()::warn);
    }
  }

  private boolean awaitWork() {
    sleeping = true;
    BooleanSupplier woken =
        () -> closing || request != null || (service != null && service.isNeeded());
    while (!guard.awaitUninterruptibly(
        woken, Deadline.after(context.platform().tasks(), Options.MAX_TIMEOUT))) {
      context.log().info("a network has been idle for a year");
    }
    sleeping = false;
    return !closing;
  }

  /** A kernel wakes nobody, so this polls for as long as one may be running. */
  private void forward() {
    Service known = Objects.requireNonNull(service);
    Tasks tasks = context.platform().tasks();
    long movedAt = tasks.nanoTime();
    try {
      for (long looks = 0; !closing && known.isNeeded(); looks++) {
        known.proxy().turn(looks);
        if (known.forwarder().doWork()) {
          movedAt = tasks.nanoTime();
        } else {
          known
              .forwarder()
              .idle(WaitStrategy.pauseAfter((tasks.nanoTime() - movedAt) / PAUSE_DIVISOR));
          Interrupts.sleep(tasks, 0);
        }
      }
    } finally {
      known.proxy().turn(-1);
    }
  }

  private void close() {
    guard.change(() -> closing = true);
    Deadline deadline = Deadline.after(context.platform().tasks(), PARTING_TIME);
    var _ = Interrupts.deferred(() -> task.join(deadline.remainingNanos()));
    if (!guard.get(() -> ended) && processor instanceof GpuProcessor gpu) {
      retainContext(gpu);
    }
    guard.change(() -> givenUp = !ended);
    if (givenUp) {
      throw new MusterException(
          Result.SYSTEM_ERROR,
          Failure.CLOSING,
          "the network plugin is blocked, so its thread "
              + name
              + " was given up, with what it holds",
          "jstack shows the call. If it ever returns, the plugin's connections are closed.");
    }
    retained.unwind(context.log()::warn);
    memory.unwind();
    refusals.addAll(memory.takeRefusals());
    Failures.report(refusals, OptionalInt.of(context.rank()));
  }

  private void retainContext(GpuProcessor gpu) {
    Driver driver = context.platform().driver();
    try {
      int device = driver.device(gpu.identity().ordinal());
      var _ = driver.retainPrimaryContext(device);
      retained.push(() -> driver.releasePrimaryContext(device));
    } catch (PlatformException e) {
      context.log().warn("the GPU's context cannot be kept for " + name + ": " + e.getMessage());
    }
  }
}
