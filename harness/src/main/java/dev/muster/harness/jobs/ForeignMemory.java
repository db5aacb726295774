package dev.muster.harness.jobs;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.platform.Driver;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Memory that Muster did not allocate, got as another library would get it. If one of its calls
 * fails, it aborts the job and fails as Muster does.
 */
final class ForeignMemory implements AutoCloseable {
  private final Platform platform;
  private final Communicator comm;
  private final long bytes;
  private final Deque<Runnable> releases = new ArrayDeque<>();
  private final boolean onDevice;
  private long address;

  ForeignMemory(Platform platform, Communicator comm, long bytes) {
    this.platform = platform;
    this.comm = comm;
    this.bytes = bytes;
    this.onDevice = comm.device().isPresent();
    try {
      guarded(this::allocate);
    } catch (MusterException e) {
      release().ifPresent(e::addSuppressed);
      throw e;
    }
  }

  long address() {
    return address;
  }

  void write(long offset, MemorySegment values) {
    guarded(
        () -> {
          if (onDevice) {
            platform.deviceMemory().write(address + offset, values);
            platform.streams().synchronize(Streams.DEFAULT);
          } else {
            platform.memory().view(address + offset, values.byteSize()).copyFrom(values);
          }
        });
  }

  void read(long offset, MemorySegment values) {
    guarded(
        () -> {
          if (onDevice) {
            platform.deviceMemory().read(address + offset, values);
          } else {
            values.copyFrom(platform.memory().view(address + offset, values.byteSize()));
          }
        });
  }

  /** Closes the communicator first, since a collective that failed may still be on its stream. */
  @Override
  public void close() {
    try {
      comm.close();
    } catch (MusterException e) {
      release().ifPresent(e::addSuppressed);
      throw e;
    }
    Optional<MusterException> refused = release();
    if (refused.isPresent()) {
      throw refused.get();
    }
  }

  private void allocate() {
    if (!onDevice) {
      address = platform.memory().mapAnonymous(bytes);
      releases.push(() -> platform.memory().unmap(address, bytes));
      return;
    }
    Driver driver = platform.driver();
    int device = comm.device().getAsInt();
    long before = driver.currentContext();
    long context = driver.retainPrimaryContext(device);
    releases.push(() -> driver.releasePrimaryContext(device));
    driver.setCurrentContext(context);
    releases.push(() -> driver.setCurrentContext(before));
    address = platform.deviceMemory().allocate(bytes);
    releases.push(() -> platform.deviceMemory().free(address));
  }

  private Optional<MusterException> release() {
    MusterException first = null;
    while (!releases.isEmpty()) {
      try {
        releases.pop().run();
      } catch (PlatformException e) {
        first = first == null ? failure(e) : first;
      }
    }
    return Optional.ofNullable(first);
  }

  private void guarded(Runnable calls) {
    try {
      calls.run();
    } catch (PlatformException e) {
      Optional<Failure> earlier = comm.failure();
      comm.abort();
      throw earlier.isPresent() ? new MusterException(earlier.get(), e) : failure(e);
    }
  }

  private MusterException failure(PlatformException cause) {
    Result code = onDevice ? Result.UNHANDLED_CUDA_ERROR : Result.SYSTEM_ERROR;
    return new MusterException(
        new Failure(
            cause.call().equals("cuMemAlloc") ? Result.CUDA_MALLOC_FAILED : code,
            OptionalInt.of(comm.rank()),
            "using " + bytes + " bytes of its own memory",
            String.valueOf(cause.getMessage()),
            Optional.of(new Failure.NativeCall(cause.call(), cause.source(), cause.code())),
            "Check the device, or use a smaller size."),
        cause);
  }
}
