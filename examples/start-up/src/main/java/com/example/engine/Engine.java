package com.example.engine;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.platform.Platform;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/** {@link BuggyEngine}, mended. */
public final class Engine {
  private final Platform platform;
  private final Communicator comm;
  private final ExecutorService pool;
  private final Lock lock;
  private float @Nullable [] table;

  /** The caller closes the communicator and the pool. */
  public Engine(Platform platform, Communicator comm, ExecutorService pool, Lock lock) {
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
    Buffer weights;
    long staging = platform.memory().mapAnonymous(Model.BYTES);
    try {
      MemorySegment bytes = platform.memory().view(staging, Model.BYTES);
      bytes.copyFrom(MemorySegment.ofArray(Objects.requireNonNull(table)));
      weights = comm.allocate(Model.BYTES);
      weights.write(0, bytes);
    } finally {
      // Mends the leak: the staging memory goes on every path.
      platform.memory().unmap(staging, Model.BYTES);
    }
    // Mends the hang: the future carries the barrier's failure too.
    pool.submit(comm::barrier).get();
    return weights;
  }

  private float load(int weight) {
    float value = Model.read(platform, weight);
    // Mends the race: one loader at a time looks for the table.
    lock.lock();
    try {
      if (table == null) {
        table = new float[Model.weightCount(platform)];
      }
      table[weight] = value;
    } finally {
      lock.unlock();
    }
    return value;
  }
}
