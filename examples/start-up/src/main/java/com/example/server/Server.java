package com.example.server;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.ReduceOp.SUM;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Events;
import dev.muster.platform.Platform;
import dev.muster.platform.Streams;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.function.LongConsumer;

/**
 * One rank of a linear layer whose matrix is split by columns. Each rank multiplies its columns by
 * its part of the input, and an all-reduce adds up the products. One thread starts, uses and closes
 * it. In production, its platform is {@code CudaBackend.platform()}.
 */
public final class Server implements AutoCloseable {
  /** The length of the output. */
  public static final int ROWS = 32;

  /** The columns of each rank. */
  public static final int COLUMNS = 4;

  /** What a rank is told of its job. */
  public record Job(Backend backend, UniqueId id, int rank, int ranks, Options options) {}

  private final Deque<Runnable> releases = new ArrayDeque<>();
  private final Platform platform;
  private final DeviceMemory memory;
  private final Streams streams;
  private final Events events;
  private final Bug bug;
  private final long kernel;
  private final long weights;
  private final long input;
  private final long output;
  private final long copyStream;
  private final long computeStream;
  private final long uploaded;
  private final long computed;
  private final Communicator comm;

  /** Loads this rank's weights, row by row, and then joins the other ranks. */
  public Server(Platform platform, Job job, float[] shard, Bug bug) throws IOException {
    this.platform = platform;
    this.memory = platform.deviceMemory();
    this.streams = platform.streams();
    this.events = platform.events();
    this.bug = bug;
    boolean joining = false;
    try {
      useDevice(job.options().device().orElse(0));
      kernel = loadKernel();
      weights = own(memory.allocate((long) ROWS * COLUMNS * Float.BYTES), memory::free);
      input = own(memory.allocate((long) COLUMNS * Float.BYTES), memory::free);
      output = own(memory.allocate((long) ROWS * Float.BYTES), memory::free);
      copyStream = own(streams.create(false), streams::destroy);
      computeStream = own(streams.create(false), streams::destroy);
      uploaded = own(events.create(false), events::destroy);
      computed = own(events.create(false), events::destroy);
      loadWeights(MemorySegment.ofArray(shard));
      joining = true;
      comm = job.backend().join(job.id(), job.rank(), job.ranks(), job.options());
      releases.push(comm::close);
    } catch (IOException | RuntimeException e) {
      try (Server _ = this) {
        if (!joining && bug != Bug.SILENT_FAILURE) {
          // Otherwise the peers would wait for this rank until their time-out.
          job.backend().abortJoin(job.id(), job.rank(), job.ranks(), job.options(), e.toString());
        }
        throw e;
      }
    }
  }

  /** Multiplies the whole matrix by the whole input, of which this rank has one part. */
  public float[] infer(float[] part) {
    // This copy is on the default stream, and may return before the bytes have arrived.
    memory.write(input, MemorySegment.ofArray(part));
    events.record(uploaded, Streams.DEFAULT);
    if (bug != Bug.LAUNCH_BEFORE_UPLOAD) {
      streams.waitEvent(computeStream, uploaded);
    }

    memory.fillAsync(
        output, 0, ROWS, bug == Bug.CLEAR_ON_ANOTHER_STREAM ? copyStream : computeStream);
    platform.kernels().launch(kernel, 1, ROWS, computeStream, weights, input, output, COLUMNS);
    events.record(computed, computeStream);

    if (bug != Bug.ALL_REDUCE_BEFORE_KERNEL) {
      streams.waitEvent(comm.stream(), computed);
    }
    comm.allReduce(output, output, ROWS, FLOAT32, SUM, comm.stream());
    if (bug != Bug.READ_BEFORE_AWAIT) {
      comm.await(comm.stream());
    }

    float[] sum = new float[ROWS];
    memory.read(output, MemorySegment.ofArray(sum));
    return sum;
  }

  /** Releases everything, latest first, even if some release fails. */
  @Override
  public void close() {
    if (!releases.isEmpty()) {
      try (Server _ = this) {
        releases.pop().run();
      }
    }
  }

  private void useDevice(int device) {
    platform.driver().init(0);
    long context = platform.driver().retainPrimaryContext(device);
    releases.push(() -> platform.driver().releasePrimaryContext(device));
    platform.driver().setCurrentContext(context);
  }

  private long loadKernel() throws IOException {
    try (InputStream ptx = Objects.requireNonNull(Server.class.getResourceAsStream("matvec.ptx"))) {
      long module = own(platform.kernels().load(ptx.readAllBytes()), platform.kernels()::unload);
      return platform.kernels().function(module, "matvec");
    }
  }

  private void loadWeights(MemorySegment shard) {
    long staging = memory.allocateHost(shard.byteSize());
    boolean loaded = false;
    try {
      platform.memory().write(staging, shard);
      memory.copyAsync(weights, staging, shard.byteSize(), copyStream);
      streams.synchronize(copyStream);
      loaded = true;
    } finally {
      if (loaded || bug != Bug.LEAK_ON_ERROR) {
        memory.freeHost(staging);
      }
    }
  }

  private long own(long handle, LongConsumer release) {
    releases.push(() -> release.accept(handle));
    return handle;
  }
}
