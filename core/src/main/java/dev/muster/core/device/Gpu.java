package dev.muster.core.device;

import dev.muster.Result;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Patience;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Kernels;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.StepList;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * A device's primary context, with the step kernel loaded. Each call sets the context and puts the
 * caller's back, and never waits in between, since a virtual thread could wake on another carrier.
 */
public final class Gpu implements Processor {
  /**
   * What a device is, measured once.
   *
   * @param streamWaits whether a stream can wait on a word without a kernel
   */
  public record Identity(
      int ordinal,
      UUID uuid,
      String busId,
      int multiprocessors,
      boolean streamWaits,
      Optional<Placement> placement) {}

  private static final Duration LAST_WRITE_TIME = Duration.ofMillis(100);

  private final Platform platform;
  private final Identity identity;
  private final long context;
  private final LaunchGate gate;
  private long module;

  Gpu(Platform platform, Identity identity, long context) {
    this.platform = platform;
    this.identity = identity;
    this.context = context;
    this.gate = LaunchGate.of(platform);
  }

  /** Loading can wait for running kernels, so it comes before any of this backend's can wait. */
  void loadKernel(Owner owner) {
    Kernels kernels = platform.kernels();
    gate.pass(() -> module = acquire(owner, kernels::loadSteps, kernels::unload));
  }

  public LaunchGate gate() {
    return gate;
  }

  public Platform platform() {
    return platform;
  }

  public Identity identity() {
    return identity;
  }

  public <T> T call(Supplier<T> call) {
    long previous = enter();
    try {
      return call.get();
    } finally {
      exit(previous);
    }
  }

  public void run(Runnable call) {
    long previous = enter();
    try {
      call.run();
    } finally {
      exit(previous);
    }
  }

  /** Acquires in the context, and has {@code owner} release in it. */
  public long acquire(Owner owner, LongSupplier acquire, LongConsumer release) {
    return call(
        () -> {
          long handle = acquire.getAsLong();
          owner.push(() -> release(() -> release.accept(handle)));
          return handle;
        });
  }

  /** Releases in the context. Most releases need none, so one is tried even if it cannot be set. */
  public void release(Runnable release) {
    gate.pass(() -> releaseNow(release));
  }

  private void releaseNow(Runnable release) {
    long previous;
    try {
      previous = enter();
    } catch (PlatformException noContext) {
      release.run();
      return;
    }
    try {
      release.run();
    } finally {
      exit(previous);
    }
  }

  /** Enqueues a list. {@code enqueued} runs as soon as it is, whatever fails afterwards. */
  public void launch(StepList steps, long stream, long ticket, LongConsumer enqueued) {
    long previous = enter();
    try {
      platform.kernels().launchSteps(module, steps, stream, ticket);
      enqueued.accept(ticket);
    } finally {
      exit(previous);
    }
  }

  /** Holds a stream until each word has a bit set. */
  public void hold(long stream, List<Long> words) {
    long previous = enter();
    try {
      platform.streams().waitUntilNonZero(stream, words);
    } finally {
      exit(previous);
    }
  }

  /** Holds a stream likewise, and then resets the words and stores the ticket. */
  public void takeSignals(
      long stream, List<Long> words, long done, long ticket, LongConsumer enqueued) {
    long previous = enter();
    try {
      platform.streams().takeSignals(stream, words, done, ticket);
      enqueued.accept(ticket);
    } finally {
      exit(previous);
    }
  }

  public boolean isCapturing(long stream) {
    long previous = enter();
    try {
      return platform.streams().isCapturing(stream);
    } finally {
      exit(previous);
    }
  }

  public boolean isIdle(long stream) {
    long previous = enter();
    try {
      return platform.streams().isIdle(stream);
    } finally {
      exit(previous);
    }
  }

  @Override
  public long pin(long hostAddress, long bytes, Owner owner) {
    var _ = acquire(owner, () -> register(hostAddress, bytes), this::unregister);
    return pinned(hostAddress);
  }

  @Override
  public long pinned(long hostAddress) {
    return call(() -> platform.deviceMemory().hostOnDevice(hostAddress));
  }

  @Override
  public boolean holds(long address, long bytes) {
    long previous = enter();
    try {
      // A pool that grows by cuMem is several mappings in a row.
      for (long next = address; next - address < bytes; ) {
        DeviceMemory.Range range = platform.deviceMemory().range(next);
        next = range.address() + range.bytes();
      }
      return true;
    } catch (PlatformException e) {
      if (e.is(CudaError.NOT_FOUND) || e.is(CudaError.INVALID_VALUE)) {
        // A driver without this optional function cannot tell, so the caller is believed.
        return !platform.driver().has("cuMemGetAddressRange");
      }
      throw e;
    } finally {
      exit(previous);
    }
  }

  @Override
  public void zero(long address, long bytes, Patience patience) {
    change(() -> platform.deviceMemory().fill(address, 0, bytes / Integer.BYTES), patience);
  }

  @Override
  public void write(long address, MemorySegment source, Patience patience) {
    awaitDefaultStream(patience);
    change(() -> platform.deviceMemory().write(address, source), patience);
  }

  @Override
  public void read(long address, MemorySegment target, Patience patience) {
    // The copy would wait for the stream too, but with no deadline.
    awaitDefaultStream(patience);
    run(() -> platform.deviceMemory().read(address, target));
  }

  /** Enqueues a write and waits for it. After a failure its target may be unmapped at once. */
  private void change(Runnable enqueue, Patience patience) {
    try {
      run(enqueue);
      awaitDefaultStream(patience);
    } catch (RuntimeException e) {
      Deadline deadline = Deadline.after(platform.tasks(), LAST_WRITE_TIME);
      var _ =
          Interrupts.deferred(
              () -> Patience.poll(platform.tasks(), this::isKnownToBeIdle, deadline));
      throw e;
    }
  }

  private boolean isKnownToBeIdle() {
    try {
      return isIdle(Streams.DEFAULT);
    } catch (PlatformException unknown) {
      return false;
    }
  }

  private void awaitDefaultStream(Patience patience) {
    patience.until(() -> isIdle(Streams.DEFAULT));
  }

  private long register(long hostAddress, long bytes) {
    try {
      platform.deviceMemory().registerHost(hostAddress, bytes);
      return hostAddress;
    } catch (PlatformException e) {
      throw Failures.explained(
          e,
          Result.SYSTEM_ERROR,
          bytes + " bytes of host memory could not be pinned",
          "Free host memory, or raise the limit on locked memory (ulimit -l).");
    }
  }

  private void unregister(long hostAddress) {
    try {
      platform.deviceMemory().unregisterHost(hostAddress);
    } catch (PlatformException e) {
      StillPinned.of(platform).add(hostAddress);
      throw e;
    }
  }

  private long enter() {
    long previous = platform.driver().currentContext();
    if (previous != context) {
      platform.driver().setCurrentContext(context);
    }
    return previous;
  }

  private void exit(long previous) {
    if (previous != context) {
      platform.driver().setCurrentContext(previous);
    }
  }
}
