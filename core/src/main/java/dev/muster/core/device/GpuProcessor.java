package dev.muster.core.device;

import dev.muster.Result;
import dev.muster.core.settings.Log;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WaitStrategy;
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
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A device's primary context, with the step kernel loaded. Each call sets the context and puts the
 * caller's back, and never waits in between, since a virtual thread could wake on another carrier.
 */
public final class GpuProcessor implements Processor {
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
      Optional<GpuLocation> placement) {}

  private static final Duration LAST_WRITE_TIME = Duration.ofMillis(100);

  private final Platform platform;
  private final Identity identity;
  private final long context;
  private final LaunchGate gate;

  private long module;

  /** It is never recorded, so asking about it involves no stream. */
  private long probeEvent;

  private volatile @Nullable List<String> nvLinks;

  GpuProcessor(Platform platform, Identity identity, long context) {
    this.platform = platform;
    this.identity = identity;
    this.context = context;
    this.gate = LaunchGate.of(platform);
  }

  /** Loading can wait for running kernels, so it comes before any of this backend's can wait. */
  void loadKernel(Owner owner) {
    Kernels kernels = platform.kernels();
    gate.pass(
        other -> other.context == context,
        () -> module = acquire(owner, kernels::loadSteps, kernels::unload));
    probeEvent =
        acquireHandle(owner, () -> platform.events().create(false), platform.events()::destroy);
  }

  /** The far end of each NVLink. */
  public List<String> nvLinks(Log log, Owner owner) {
    List<String> known = nvLinks;
    if (known == null) {
      known =
          identity.placement().isEmpty()
              ? List.of()
              : GpuLocation.nvLinks(platform.nvml(), identity.busId(), log, owner);
      nvLinks = known;
    }
    return known;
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

  /** Calls the driver in the context, and out of the way of any capture in the process. */
  public <T> T call(Supplier<T> call) {
    long previous = enter();
    try {
      return relaxed(call);
    } finally {
      exit(previous);
    }
  }

  public void run(Runnable call) {
    var _ =
        call(
            () -> {
              call.run();
              return true;
            });
  }

  /** As {@link #acquire}, for something whose release never waits for kernels. */
  public long acquireHandle(Owner owner, LongSupplier acquire, LongConsumer release) {
    return call(
        () -> {
          long handle = acquire.getAsLong();
          owner.push(() -> releaseHandle(() -> release.accept(handle)));
          return handle;
        });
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

  /** Makes a release that may wait for the kernels of this GPU and of its peers. */
  public void release(Runnable release) {
    gate.pass(_ -> true, () -> releaseHandle(release));
  }

  /** Releases in the context. Most releases need none, so one is tried whatever fails before it. */
  public void releaseHandle(Runnable release) {
    long previous;
    try {
      previous = enter();
    } catch (PlatformException noContext) {
      release.run();
      return;
    }
    AtomicBoolean tried = new AtomicBoolean();
    try {
      var _ =
          relaxed(
              () -> {
                tried.set(true);
                release.run();
                return true;
              });
    } catch (PlatformException e) {
      if (tried.get()) {
        throw e;
      }
      release.run();
    } finally {
      exit(previous);
    }
  }

  /** Enqueues a list. The context must be current. */
  public void launch(StepList steps, long stream, long ticket) {
    platform.kernels().launchSteps(module, steps, stream, ticket);
  }

  public boolean isIdle(long stream) {
    long previous = enter();
    Streams streams = platform.streams();
    Streams.CaptureMode mode = streams.exchangeCaptureMode(Streams.CaptureMode.RELAXED);
    try {
      return streams.isIdle(stream);
    } finally {
      var _ = streams.exchangeCaptureMode(mode);
      exit(previous);
    }
  }

  /** Throws if the context is lost. A kernel that has faulted leaves no other sign. */
  public void checkContext() {
    var _ = call(() -> platform.events().isDone(probeEvent));
  }

  /** One error may be a passing one, but the loss of a context lasts. */
  public boolean isLost() {
    for (int attempt = 0; attempt < 2; attempt++) {
      try {
        checkContext();
        return false;
      } catch (PlatformException e) {
        // Ask again.
      }
    }
    return true;
  }

  /** What the driver knows of an address. */
  public DeviceMemory.Attributes attributes(long address) {
    long previous = enter();
    try {
      return platform.deviceMemory().attributes(address);
    } finally {
      exit(previous);
    }
  }

  /** Whether memory is a plain allocation on this GPU. Peer access and IPC cover no other kind. */
  public boolean isPlain(DeviceMemory.Attributes memory) {
    return memory.kind() == DeviceMemory.Kind.DEVICE
        && memory.device() == identity.ordinal()
        && memory.ipcCapable()
        && memory.pool() == 0;
  }

  boolean isReachedFrom(long otherContext, long address) {
    if (!isPlain(attributes(address))) {
      return false;
    }
    long previous = platform.driver().currentContext();
    try {
      platform.driver().setCurrentContext(otherContext);
      return reaches(address);
    } finally {
      platform.driver().setCurrentContext(previous);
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
  public long identify(long address, long bytes, boolean written) {
    long previous = enter();
    try {
      DeviceMemory.Attributes memory = platform.deviceMemory().attributes(address);
      DeviceMemory.Range whole = memory.range();
      boolean usable =
          isPlain(memory)
              ? bytes <= whole.bytes() - (address - whole.address())
              : isMapped(address, bytes) && reaches(address);
      return usable ? Math.max(1, memory.bufferId()) : 0;
    } finally {
      exit(previous);
    }
  }

  private boolean isMapped(long address, long bytes) {
    try {
      // A pool that grows by cuMem is several mappings in a row.
      for (long next = address; next - address < bytes; ) {
        DeviceMemory.Range range = platform.deviceMemory().range(next);
        next = range.address() + range.bytes();
      }
      return true;
    } catch (PlatformException e) {
      if (e.is(CudaError.NOT_FOUND) || e.is(CudaError.INVALID_VALUE)) {
        // A driver without this optional function cannot tell.
        return !platform.driver().has("cuMemGetAddressRange");
      }
      throw e;
    }
  }

  /** Whether the current context's kernels can use an address as it is. */
  private boolean reaches(long address) {
    try {
      return platform.deviceMemory().devicePointer(address) == address;
    } catch (PlatformException e) {
      if (e.is(CudaError.INVALID_VALUE)) {
        return false;
      }
      throw e;
    }
  }

  @Override
  public void zero(long address, long bytes, WaitStrategy wait) {
    change(() -> platform.deviceMemory().fill(address, 0, bytes / Integer.BYTES), wait);
  }

  @Override
  public void write(long address, MemorySegment source, WaitStrategy wait) {
    awaitDefaultStream(wait);
    change(() -> platform.deviceMemory().write(address, source), wait);
  }

  @Override
  public void read(long address, MemorySegment target, WaitStrategy wait) {
    // The copy would wait for the stream too, but with no deadline.
    awaitDefaultStream(wait);
    run(() -> platform.deviceMemory().read(address, target));
  }

  /** Enqueues a write and waits for it. After a failure its target may be unmapped at once. */
  private void change(Runnable enqueue, WaitStrategy wait) {
    try {
      run(enqueue);
      awaitDefaultStream(wait);
    } catch (RuntimeException e) {
      Deadline deadline = Deadline.after(platform.tasks(), LAST_WRITE_TIME);
      var _ =
          Interrupts.deferred(
              () -> WaitStrategy.poll(platform.tasks(), this::isKnownToBeIdle, deadline));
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

  private void awaitDefaultStream(WaitStrategy wait) {
    wait.until(() -> isIdle(Streams.DEFAULT));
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

  /** In the default mode, an allocation or a query here would spoil another thread's capture. */
  private <T> T relaxed(Supplier<T> call) {
    Streams streams = platform.streams();
    Streams.CaptureMode mode = streams.exchangeCaptureMode(Streams.CaptureMode.RELAXED);
    try {
      return call.get();
    } finally {
      var _ = streams.exchangeCaptureMode(mode);
    }
  }

  /** Makes the context current, and gives what {@link #exit} needs. Do not wait in between. */
  public long enter() {
    long previous = platform.driver().currentContext();
    if (previous != context) {
      platform.driver().setCurrentContext(context);
    }
    return previous;
  }

  public void exit(long previous) {
    if (previous != context) {
      platform.driver().setCurrentContext(previous);
    }
  }
}
