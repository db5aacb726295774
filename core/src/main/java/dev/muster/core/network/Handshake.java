package dev.muster.core.network;

import dev.muster.Options;
import dev.muster.core.context.JoinContext;
import dev.muster.core.device.Processor;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.util.OptionalLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A connect or an accept that is under way. Version 4 may block in either until the other end acts,
 * so there each has a task of its own.
 */
final class Handshake {
  private final Tasks tasks;
  private final Supplier<OptionalLong> attempt;
  private final Tasks.@Nullable Task task;
  private volatile OptionalLong comm = OptionalLong.empty();
  private volatile @Nullable RuntimeException thrown;
  private volatile boolean stopped;

  Handshake(
      JoinContext context, Processor processor, NetPlugin net, Supplier<OptionalLong> attempt) {
    this.tasks = context.platform().tasks();
    this.attempt = attempt;
    this.task =
        net.version() == 4
            ? tasks.start("muster-net-" + context.rank() + "-handshake", () -> persist(processor))
            : null;
  }

  /** The comm, once it is made. */
  OptionalLong poll() {
    if (task == null) {
      var _ = tryOnce();
    }
    RuntimeException failure = thrown;
    if (failure != null) {
      throw failure;
    }
    return comm;
  }

  /** Whether a call may be waiting in the plugin. */
  boolean isBlocked() {
    return task != null && !hasEnded();
  }

  /** Makes no more attempts, and waits for one that is in the plugin. */
  void stop() {
    stopped = true;
    Tasks.Task blocked = task;
    if (blocked != null) {
      var _ = Interrupts.deferred(() -> blocked.join(Options.MAX_TIMEOUT.toNanos()));
    }
  }

  /** Sees it through, for a plugin has no way to drop a connection that is half made. */
  void finish() {
    WaitStrategy.upTo(tasks, Options.MAX_TIMEOUT)
        .until(() -> task == null ? tryOnce() : hasEnded());
    stop();
  }

  /** What was made, if anything was. */
  OptionalLong comm() {
    return comm;
  }

  private boolean hasEnded() {
    return comm.isPresent() || thrown != null;
  }

  private void persist(Processor processor) {
    try {
      ProxyThread.inContext(
          processor,
          () -> WaitStrategy.upTo(tasks, Options.MAX_TIMEOUT).until(() -> stopped || tryOnce()));
    } catch (PlatformException noContext) {
      thrown = noContext;
    }
  }

  private boolean tryOnce() {
    if (!hasEnded()) {
      try {
        comm = attempt.get();
      } catch (RuntimeException e) {
        thrown = e;
      }
    }
    return hasEnded();
  }
}
