package dev.muster.core.network;

import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.core.device.Gpu;
import dev.muster.core.device.Processor;
import dev.muster.core.device.StillPinned;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Patience;
import dev.muster.platform.Memory;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The task on which a plugin is called, so that one that blocks cannot hold the caller past a
 * deadline. It also releases what the plugin made, however late the plugin lets it.
 */
final class Errands {
  /** How long closing waits for the task, before it is given up. */
  static final Duration PARTING_TIME = Duration.ofSeconds(2);

  private final Site site;
  private final Processor processor;
  private final Guard guard;
  private final Owner listeners = new Owner();
  private final Owner held = new Owner();
  private final Set<Long> lent = new HashSet<>();
  private @Nullable Runnable errand;
  private @Nullable RuntimeException thrown;
  private boolean closing;
  private volatile boolean abandoned;
  private final AtomicLong moves = new AtomicLong();

  Errands(Site site, Processor processor, Owner owner) {
    this.site = site;
    this.processor = processor;
    this.guard = new Guard(site.platform().tasks());
    String name = "muster-net-" + site.rank();
    Tasks.Task task = site.platform().tasks().start(name, this::serve);
    owner.push(() -> close(task, name));
  }

  /** Has the task do some work. The time-out counts from the last progress that it made. */
  void run(Runnable work) {
    guard.change(() -> errand = work);
    try {
      while (!guard.get(this::isIdle)) {
        long seen = moves.get();
        site.waits()
            .inSlices(
                nanos ->
                    guard.await(this::isIdle, site.job().after(Duration.ofNanos(nanos)))
                        || moves.get() != seen);
      }
    } catch (MusterException e) {
      guard.change(() -> abandoned = true);
      throw e;
    }
    if (thrown != null) {
      throw thrown;
    }
  }

  /**
   * For the task: notes a mapping of the caller's that must outlast it, since the plugin gets it.
   */
  void lend(long address) {
    touch(() -> lent.add(address));
  }

  /** For the task: owns what a peer may be waiting on, which is released before all else. */
  Owner listeners() {
    return listeners;
  }

  /** For the task: owns the rest. */
  Owner held() {
    return held;
  }

  /** For the task: host memory that it holds. */
  long map(long bytes, Owner owner) {
    Memory memory = site.platform().memory();
    long address = memory.mapAnonymous(bytes);
    owner.push(() -> memory.unmap(address, bytes));
    return address;
  }

  /** For the task: asks ever more rarely until {@code step} says that something has moved. */
  void awaitProgress(BooleanSupplier step) {
    Patience.upTo(site.platform().tasks(), Options.MAX_TIMEOUT)
        .until(
            () -> {
              throwIfAbandoned();
              return asking(step::getAsBoolean);
            });
    moves.incrementAndGet();
  }

  /**
   * For the task: calls what should not wait for a peer, so that a roll call names this rank if it
   * does.
   */
  <T> T asking(Supplier<T> question) {
    List<T> answer = new ArrayList<>(1);
    var _ = site.job().activity().ask(() -> answer.add(question.get()));
    return answer.getFirst();
  }

  /** For the task: touches the caller's memory, unless the caller has gone. */
  void touch(Runnable copy) {
    var _ =
        guard.get(
            () -> {
              throwIfAbandoned();
              copy.run();
              return true;
            });
  }

  /** Runs with the rank's GPU current, which is how a plugin learns of it. */
  void inContext(Runnable work) {
    if (processor instanceof Gpu gpu) {
      var _ =
          asking(
              () -> {
                gpu.run(() -> site.job().activity().pauseAsking(work));
                return true;
              });
    } else {
      work.run();
    }
  }

  private void throwIfAbandoned() {
    if (abandoned) {
      throw site.job().exception();
    }
  }

  private boolean isIdle() {
    return errand == null;
  }

  private void serve() {
    for (Runnable work = next(); work != null; work = next()) {
      try {
        inContext(work);
      } catch (RuntimeException e) {
        thrown = e;
      }
      guard.change(() -> errand = null);
    }
    Runnable release =
        () -> {
          listeners.unwind();
          held.unwind();
        };
    try {
      inContext(release);
    } catch (PlatformException noContext) {
      release.run();
    }
  }

  private @Nullable Runnable next() {
    while (!guard.awaitUninterruptibly(
        () -> closing || errand != null, site.job().after(Options.MAX_TIMEOUT))) {
      site.job().log().info("a network has been idle for a year");
    }
    return guard.<@Nullable Runnable>get(() -> closing ? null : errand);
  }

  private void close(Tasks.Task task, String name) {
    guard.change(() -> closing = true);
    Deadline deadline = site.job().after(PARTING_TIME);
    if (!Interrupts.deferred(() -> task.join(deadline.remainingNanos()))) {
      guard.get(() -> List.copyOf(lent)).forEach(StillPinned.of(site.platform())::add);
      throw new MusterException(
          Result.SYSTEM_ERROR,
          "closing",
          "the network plugin is blocked, so its thread "
              + name
              + " was given up, with what it holds",
          "jstack shows the call. If it ever returns, the plugin's connections are closed.");
    }
    List<RuntimeException> refusals = new ArrayList<>(listeners.takeRefusals());
    refusals.addAll(held.takeRefusals());
    Failures.report(refusals, OptionalInt.of(site.rank()));
  }
}
