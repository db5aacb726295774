package dev.muster.core.executor;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.context.Context;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Region;
import dev.muster.core.support.WaitStrategy;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;

/**
 * Copies between the program's own memory and a rank's buffers or windows, after the operations
 * that may be using them. That still works once the job has failed, so that survivors keep their
 * state.
 */
public record HostCopies(RankResources resources, Executor executor, CallLock calls) {
  public void write(String step, Region region, long address, MemorySegment source) {
    copy(
        step,
        region,
        () -> region.overwrite(address, source.byteSize()),
        wait -> resources.processor().write(address, source, wait));
  }

  public void read(String step, Region region, long address, MemorySegment target) {
    copy(
        step,
        region,
        () -> region.requireIntact(address, target.byteSize()),
        wait -> resources.processor().read(address, target, wait));
  }

  /** Runs something during a call, and keeps a region until then. */
  public void holding(String step, Region region, Runnable work) {
    Region.Use use = region.useBy(executor);
    try {
      if (!use.hold()) {
        throw new MusterException(
            Result.INVALID_USAGE,
            step,
            "the memory has been closed",
            "Close it only after its last use.");
      }
      work.run();
    } finally {
      // A copy on the device may have been left enqueued.
      use.release(executor.issued(), Region.FOR_EVER);
    }
  }

  private void copy(String step, Region region, Runnable check, Consumer<WaitStrategy> copy) {
    calls.refuseInGroup(step);
    calls.claim(step);
    try {
      holding(
          step,
          region,
          () -> {
            WaitStrategy wait = awaitOperations(step);
            check.run();
            try {
              copy.accept(wait);
            } catch (RuntimeException e) {
              throw calls.fail(e);
            }
          });
    } finally {
      calls.exit();
    }
  }

  /** Gives the way to wait from here on. */
  private WaitStrategy awaitOperations(String step) {
    Context context = resources.context();
    if (!context.failure().hasFailed()) {
      try {
        context.failure().step(step);
        executor.drain();
        return resources.waits();
      } catch (RuntimeException e) {
        throw calls.fail(e);
      }
    }
    // A copy would wait behind a stream that is held, and must not release it in silence.
    if (executor.isHolding() || !executor.endsBy(context.after(context.settings().timeout()))) {
      throw calls.thrown();
    }
    return WaitStrategy.upTo(context.platform().tasks(), context.settings().timeout());
  }
}
