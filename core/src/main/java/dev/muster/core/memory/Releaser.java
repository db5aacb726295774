package dev.muster.core.memory;

import dev.muster.Options;
import dev.muster.core.context.JoinContext;
import dev.muster.core.device.LaunchGate;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.SharedList;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Releases a rank's buffers and windows once they are closed and nothing uses them, and otherwise
 * as the rank closes. Thread-safe.
 *
 * <p>A driver's release may wait for the GPU, so it runs on a task that exists only meanwhile, and
 * only while the process has none of Muster's kernels enqueued.
 */
public final class Releaser {
  /** Some resources that go together. */
  public static final class Entry {
    private final Owner owner = new Owner();
    private final SharedList<Region> regions = new SharedList<>();
    private final boolean exported;
    private final boolean usesDriver;
    private volatile BooleanSupplier due = () -> false;

    private Entry(boolean exported, boolean usesDriver) {
      this.exported = exported;
      this.usesDriver = usesDriver;
    }

    /** The stack to push onto, until the entry is {@linkplain Releaser#releaseWhen given up}. */
    public Owner owner() {
      return owner;
    }

    /** Closes its regions, and says whether every operation has let go of them. */
    public boolean closeRegions() {
      regions.get().forEach(Region::close);
      return regions.get().stream().allMatch(Region::isUnused);
    }
  }

  private final JoinContext context;
  private final Registry registry;
  private final LaunchGate gate;
  private final Consumer<List<RuntimeException>> refused;
  private final Guard guard;
  private final Set<Entry> entries = new LinkedHashSet<>();
  private final AtomicInteger closing = new AtomicInteger();
  private int running;
  private boolean stopped;
  private volatile Tasks.@Nullable Task task;

  /** {@code refused} hears of releases that failed. */
  public Releaser(JoinContext context, Consumer<List<RuntimeException>> refused) {
    this.context = context;
    this.registry = Registry.of(context.platform());
    this.gate = LaunchGate.of(context.platform());
    this.refused = refused;
    this.guard = new Guard(context.platform().tasks());
  }

  /** Begins an entry. An {@code exported} one holds memory that peers may have open. */
  public Entry add(boolean exported, boolean usesDriver) {
    Entry entry = new Entry(exported, usesDriver);
    guard.change(() -> entries.add(entry));
    return entry;
  }

  /** Has the registry know some of an entry's memory, until that has been released. */
  public Region region(Entry entry, long address, long bytes) {
    Region region = registry.add(address, bytes);
    entry.regions.add(region);
    return region;
  }

  /** Gives an entry up, once. The condition is asked on any thread, and must not wait. */
  public void releaseWhen(Entry entry, BooleanSupplier condition) {
    guard.change(() -> entry.due = condition);
    closing.incrementAndGet();
  }

  /** Releases what is due, as far as that needs no wait. */
  public void poll() {
    if (closing.get() == 0) {
      return;
    }
    run(false);
    if (gate.isQuiet() && snapshot().stream().anyMatch(entry -> entry.due.getAsBoolean())) {
      guard.change(this::startTask);
    }
  }

  /** Releases what is due on the calling thread, and gives the task a moment to end its own. */
  public void releaseNow() {
    if (closing.get() > 0) {
      run(!gate.isBusy());
      var _ =
          guard.awaitUninterruptibly(() -> running == 0, context.after(JoinContext.ANSWER_TIME));
    }
  }

  /** Closes every region, and says whether other communicators' operations have let go of all. */
  public boolean closeRegions() {
    return snapshot().stream().filter(entry -> !entry.closeRegions()).count() == 0;
  }

  /** Releases all entries of one kind, newest first. */
  public void releaseAll(boolean exported) {
    guard.change(() -> stopped = true);
    var _ = guard.awaitUninterruptibly(() -> running == 0, context.after(Options.MAX_TIMEOUT));
    Optional.ofNullable(task)
        .ifPresent(last -> Interrupts.deferred(() -> last.join(Options.MAX_TIMEOUT.toNanos())));
    snapshot().reversed().stream()
        .filter(entry -> entry.exported == exported)
        .forEach(this::release);
  }

  private void startTask() {
    Tasks.Task last = task;
    try {
      if (!stopped && (last == null || Interrupts.deferred(() -> last.join(0)))) {
        task = context.platform().tasks().start("muster-free-" + context.rank(), () -> run(true));
      }
    } catch (PlatformException e) {
      context.log().info("closed memory waits for a thread to free it: " + e.getMessage());
    }
  }

  private void run(boolean withDriver) {
    for (Entry entry : snapshot()) {
      if ((withDriver || !entry.usesDriver)
          && entry.due.getAsBoolean()
          && guard.get(() -> claim(entry))) {
        try {
          release(entry);
        } finally {
          closing.decrementAndGet();
          guard.change(() -> running--);
        }
      }
    }
  }

  private boolean claim(Entry entry) {
    boolean claimed = !stopped && entries.remove(entry);
    running += claimed ? 1 : 0;
    return claimed;
  }

  private void release(Entry entry) {
    guard.change(() -> entries.remove(entry));
    entry.regions.get().forEach(Region::beginRelease);
    entry.owner.unwind();
    entry.regions.get().forEach(registry::remove);
    refused.accept(entry.owner.takeRefusals());
  }

  private List<Entry> snapshot() {
    return guard.get(() -> List.copyOf(entries));
  }
}
