package dev.muster.conformance.rules;

import dev.muster.conformance.lab.RankSpec;
import dev.muster.harness.Rank;
import dev.muster.platform.CuMem;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Driver;
import dev.muster.platform.MemoryPools;
import dev.muster.platform.Platform;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * What another library would hold beside Muster: streams, events, graphs and memory of a rank's
 * device. The device's context is current on the calling thread until this closes.
 */
final class Foreign implements AutoCloseable {
  /** The ways to allocate. A CPU rank has only the first. */
  enum Allocator {
    ORDINARY,
    POOL,
    CUMEM
  }

  private final Platform platform;
  private final int device;
  private final Deque<Runnable> releases = new ArrayDeque<>();

  Foreign(Rank rank) {
    this.platform = rank.platform();
    this.device = rank.options().device().orElse(RankSpec.CPU);
    if (device != RankSpec.CPU) {
      Driver driver = platform.driver();
      driver.init(0);
      driver.setCurrentContext(driver.retainPrimaryContext(device));
      releases.push(() -> driver.releasePrimaryContext(device));
      releases.push(() -> driver.setCurrentContext(0));
    }
  }

  long stream() {
    long stream = platform.streams().create(false);
    releases.push(() -> platform.streams().destroy(stream));
    return stream;
  }

  /** Has one stream wait for the work that another holds now. */
  void order(long earlier, long later) {
    long event = platform.events().create(false);
    releases.push(() -> platform.events().destroy(event));
    platform.events().record(event, earlier);
    platform.streams().waitEvent(later, event);
  }

  /** Ends a stream's capture, and gives the graph. */
  long endCapture(long stream) {
    long graph = platform.streams().endCapture(stream);
    releases.push(() -> platform.streams().destroyGraph(graph));
    return graph;
  }

  /** Allocates in this way if the device can, and else in the ordinary one. */
  long allocate(Allocator allocator, long bytes) {
    if (device == RankSpec.CPU) {
      long address = platform.memory().mapAnonymous(bytes);
      releases.push(() -> platform.memory().unmap(address, bytes));
      return address;
    } else if (allocator == Allocator.POOL) {
      return fromPool(bytes);
    } else if (allocator == Allocator.CUMEM && hasCuMem()) {
      return byCuMem(bytes);
    }
    long address = platform.deviceMemory().allocate(bytes);
    releases.push(() -> platform.deviceMemory().free(address));
    return address;
  }

  void write(long address, MemorySegment source) {
    if (device == RankSpec.CPU) {
      platform.memory().write(address, source);
    } else {
      platform.deviceMemory().write(address, source);
      platform.streams().synchronize(Streams.DEFAULT);
    }
  }

  void read(long address, MemorySegment target) {
    if (device == RankSpec.CPU) {
      platform.memory().read(address, target);
    } else {
      platform.deviceMemory().read(address, target);
    }
  }

  @Override
  public void close() {
    releases.forEach(Runnable::run);
  }

  private long fromPool(long bytes) {
    MemoryPools pools = platform.pools();
    long pool = pools.create(device);
    releases.push(() -> pools.destroy(pool));
    long address = pools.allocate(bytes, pool, Streams.DEFAULT);
    releases.push(() -> platform.streams().synchronize(Streams.DEFAULT));
    releases.push(() -> pools.free(address, Streams.DEFAULT));
    platform.streams().synchronize(Streams.DEFAULT);
    return address;
  }

  private boolean hasCuMem() {
    return platform.driver().attribute(DeviceAttribute.VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device)
        != 0;
  }

  private long byCuMem(long least) {
    CuMem cuMem = platform.cuMem();
    CuMem.Location here = new CuMem.OnDevice(device);
    long bytes = Math.ceilDiv(least, cuMem.granularity(here)) * cuMem.granularity(here);
    long handle = cuMem.create(bytes, here);
    releases.push(() -> cuMem.release(handle));
    long address = cuMem.reserve(bytes);
    releases.push(() -> cuMem.unreserve(address, bytes));
    cuMem.map(address, bytes, handle);
    releases.push(() -> cuMem.unmap(address, bytes));
    cuMem.allowAccess(address, bytes, here);
    return address;
  }
}
