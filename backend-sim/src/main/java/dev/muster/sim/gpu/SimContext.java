package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.platform.Resource;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.memory.Pages;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.WaitQueue;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A device's primary context in one process. */
final class SimContext {
  /** A context takes this share of its device's memory: 320 MiB of 80 GiB. */
  private static final int OVERHEAD_DIVISOR = 256;

  final DriverState driverState;
  final SimDevice device;
  final int ordinal;
  final long handle;
  final DeviceBus bus = new DeviceBus(this);
  final WorkQueues queues;

  final SimStream defaultStream;

  private final Client client;
  private final Deque<Account.Entry> references = new ArrayDeque<>();
  private final Set<Owned> owned = new LinkedHashSet<>();
  private final Map<SimContext, Account.Entry> peers = new LinkedHashMap<>();
  private final WaitQueue releaseEnded = new WaitQueue();
  private int waitingReleases;
  private boolean active;
  private @Nullable CudaError failure;

  SimContext(DriverState driverState, int ordinal) {
    this.driverState = driverState;
    this.client = driverState.client;
    this.device = driverState.device(ordinal);
    this.ordinal = ordinal;
    this.handle = driverState.newHandle();
    this.queues = new WorkQueues(driverState, device);
    this.defaultStream = new SimStream(this);
  }

  boolean isActive() {
    return active;
  }

  boolean hasFailed() {
    return failure != null;
  }

  /** Fails the call in progress if the context has failed or gone. */
  SimContext healthy() {
    if (failure != null) {
      throw client.fail(failure);
    }
    client.require(active, CudaError.CONTEXT_IS_DESTROYED);
    return this;
  }

  /** Drops all work. Every later call in the context fails with this error. */
  void fail(CudaError error) {
    failure = failure == null ? error : failure;
    queues.cancelAll();
  }

  void retain() {
    if (!active) {
      Gpu.ComputeMode mode = device.spec.computeMode();
      boolean taken = mode == Gpu.ComputeMode.EXCLUSIVE_PROCESS && !device.contexts.isEmpty();
      client.require(
          !taken && mode != Gpu.ComputeMode.PROHIBITED && !device.isLost(),
          CudaError.DEVICE_UNAVAILABLE);
      client.require(device.take(overhead()), CudaError.OUT_OF_MEMORY);
      device.contexts.add(this);
      active = true;
    }
    references.add(client.acquire(Resource.CONTEXT, ordinal, 0, "device " + ordinal));
  }

  void release() {
    if (references.size() == 1) {
      queues.synchronize();
    }
    client.found(references.pollLast(), CudaError.INVALID_CONTEXT).release();
    if (references.isEmpty()) {
      destroy();
    }
  }

  /** What was never released stays on the account: it would have leaked in a shared context. */
  void destroy() {
    queues.cancelAll();
    for (Owned thing : List.copyOf(owned).reversed()) {
      thing.destroy();
      if (hasFailed()) {
        thing.entry().release();
      }
    }
    owned.clear();
    disablePeers();
    device.contexts.remove(this);
    device.give(overhead());
    active = false;
    failure = null;
  }

  /** Starts afresh, with the references that it has. */
  void reset() {
    queues.synchronize();
    List.copyOf(owned).reversed().forEach(this::release);
    disablePeers();
    failure = device.isLost() ? failure : null;
  }

  private void disablePeers() {
    for (SimContext other : driverState.contexts.values()) {
      disablePeer(other);
      other.disablePeer(this);
    }
  }

  void own(Owned thing) {
    owned.add(thing);
  }

  void release(Owned thing) {
    if (owned.remove(thing)) {
      thing.entry().release();
      thing.destroy();
    }
  }

  /** Releases something once all work is done. A failed context does so too, and then says so. */
  void releaseWhenIdle(Owned thing, Runnable release, CudaError ifGone) {
    waitingReleases++;
    try {
      queues.synchronize();
      if (thing instanceof Allocation) {
        awaitPeers();
      }
    } finally {
      waitingReleases--;
    }
    releaseEnded.wakeAll();
    client.require(owned.contains(thing), ifGone);
    release.run();
    healthy();
  }

  /** The driver may have to unmap memory from every device that can reach it. */
  private void awaitPeers() {
    for (SimContext other : List.copyOf(driverState.contexts.values())) {
      if (other.hasPeer(this)) {
        other.queues.awaitAll();
      }
    }
  }

  /** Holds up a launch for as long as another thread's release waits for work. */
  void awaitReleases() {
    while (waitingReleases > 0) {
      releaseEnded.add(client.thread());
      client.thread().await(Scheduler.NEVER, () -> "another thread's release in the context");
    }
  }

  boolean hasPeer(SimContext other) {
    return peers.containsKey(other);
  }

  void enablePeer(SimContext other) {
    client.require(other != this && device.canMap(other.device), CudaError.PEER_ACCESS_UNSUPPORTED);
    client.require(!hasPeer(other), CudaError.PEER_ACCESS_ALREADY_ENABLED);
    client.require(device.connect(other.device), CudaError.TOO_MANY_PEERS);
    String detail = "device " + ordinal + " to " + other.ordinal;
    peers.put(other, client.acquire(Resource.PEER_ACCESS, other.handle, 0, detail));
  }

  /** Says whether it was enabled. */
  boolean disablePeer(SimContext other) {
    Account.Entry entry = peers.remove(other);
    if (entry != null) {
      entry.release();
      device.disconnect(other.device);
    }
    return entry != null;
  }

  private long overhead() {
    return device.spec.memoryBytes() / OVERHEAD_DIVISOR & -Pages.PAGE;
  }
}
