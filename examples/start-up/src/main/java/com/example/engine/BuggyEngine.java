package com.example.engine;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.platform.Platform;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/** Start-up code with three planted bugs. {@link Engine} is the same code, mended. */
public final class BuggyEngine {
  private final Platform platform;
  private final Communicator comm;
  private final ExecutorService pool;
  private final Lock lock;
  private float @Nullable [] table;
  private boolean allReady;

  /** The caller closes the communicator and the pool. */
  public BuggyEngine(Platform platform, Communicator comm, ExecutorService pool, Lock lock) {
    this.platform = platform;
    this.comm = comm;
    this.pool = pool;
    this.lock = lock;
  }

  /** Loads the weights onto the device, and returns once every rank has. */
  public Buffer start() throws InterruptedException, ExecutionException {
    List<Callable<Float>> loads = List.of(() -> load(0), () -> load(1));
    for (Future<Float> load : pool.invokeAll(loads)) {
      load.get();
    }
    long staging = platform.memory().mapAnonymous(Model.BYTES);
    MemorySegment bytes = platform.memory().view(staging, Model.BYTES);
    bytes.copyFrom(MemorySegment.ofArray(Objects.requireNonNull(table)));
    Buffer weights = comm.allocate(Model.BYTES);
    weights.write(0, bytes);
    // Bug 1, a leak: if anything above throws, the staging memory stays mapped.
    platform.memory().unmap(staging, Model.BYTES);
    awaitOthers();
    return weights;
  }

  private float load(int weight) {
    float value = Model.read(platform, weight);
    // Bug 2, a race: both loaders may find no table, and the second table then replaces the first.
    if (table == null) {
      table = new float[Model.weightCount(platform)];
    }
    table[weight] = value;
    return value;
  }

  private void awaitOthers() throws InterruptedException {
    Condition changed = lock.newCondition();
    pool.execute(
        () -> {
          try {
            comm.barrier();
          } catch (MusterException e) {
            // Bug 3, a hang: when a peer dies, nobody wakes the thread that waits below.
            platform.self().logger().log(System.Logger.Level.WARNING, e.getMessage());
            return;
          }
          lock.lock();
          try {
            allReady = true;
            changed.signalAll();
          } finally {
            lock.unlock();
          }
        });
    lock.lock();
    try {
      while (!allReady) {
        changed.await();
      }
    } finally {
      lock.unlock();
    }
  }
}
