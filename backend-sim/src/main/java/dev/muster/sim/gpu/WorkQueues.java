package dev.muster.sim.gpu;

import dev.muster.sim.Hang;
import dev.muster.sim.process.Client;
import dev.muster.sim.race.Timeline;
import dev.muster.sim.sched.WaitQueue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The work in one context: what must wait for what, and the multiprocessors that it shares. */
final class WorkQueues {

  /** Kernels that wait for room. */
  final WaitQueue roomFreed = new WaitQueue();

  /** The scratch memory of the step lists that are running. */
  final Set<Long> scratchInUse = new HashSet<>();

  private final Client client;
  private final Timeline host;
  private final int capacity;
  private final Set<Work> outstanding = new LinkedHashSet<>();

  /** The latest outstanding work of each stream. */
  private final Map<Long, Work> streamTails = new TreeMap<>();

  private final @Nullable Work[] queueTails;

  /** All work that is done, and the part of it that the default stream waits for. */
  private final Timeline finished;

  private final Timeline finishedBlocking;
  private int nextQueue;
  private int resident;

  WorkQueues(DriverState driverState, SimDevice device) {
    client = driverState.client;
    host = client.races().host();
    finished = host.fork();
    finishedBlocking = host.fork();
    queueTails = new Work[driverState.hardwareQueues()];
    nextQueue = anyQueue();
    capacity = device.spec.multiprocessors();
  }

  /** A hardware queue of the seed's choice. */
  int anyQueue() {
    return client.scheduler().random().index(queueTails.length);
  }

  /** The hardware queue of a new stream: they are dealt in turn. */
  int nextQueue() {
    return nextQueue++ % queueTails.length;
  }

  /** Puts work at the end of its stream. {@code site} is the stack of the call that gave it. */
  void enqueue(Work work, Throwable site) {
    SimStream stream = work.stream;
    work.runAfter(stream.last);
    if (stream.isDefault()) {
      work.timeline().join(finishedBlocking);
      tailsOf(stream).forEach(work::runAfter);
    } else if (stream.blocking) {
      work.runAfter(stream.context.defaultStream.last);
    }
    stream.last = work;
    streamTails.put(stream.handle, work);
    start(work, stream.queue, site);
  }

  /** Puts work, which has been told what it follows, in a hardware queue. */
  void start(Work work, int queue, Throwable site) {
    work.enqueuedAt(site);
    Work ahead = queueTails[queue];
    if (ahead != null) {
      work.queueBehind(ahead);
    }
    queueTails[queue] = work;
    outstanding.add(work);
    work.wakeIfFree();
  }

  void retire(Work work) {
    outstanding.remove(work);
    streamTails.remove(work.stream.handle, work);
    finished.join(work.timeline());
    if (work.stream.blocking) {
      finishedBlocking.join(work.timeline());
    }
  }

  /** Takes room for up to this many blocks, and says for how many. */
  int occupy(int blocks) {
    int granted = Math.min(blocks, capacity - resident);
    resident += granted;
    return granted;
  }

  void vacate(int blocks) {
    resident -= blocks;
    roomFreed.wakeAll();
  }

  /** Whether a stream's work is done. If it is, the host now knows that. */
  boolean isIdle(SimStream stream) {
    boolean idle = tailsOf(stream).isEmpty();
    if (idle) {
      synchronize(stream);
    }
    return idle;
  }

  /** Blocks the calling thread until the work that a stream has now is done. */
  void synchronize(SimStream stream) {
    Work last = stream.last;
    for (Work tail : tailsOf(stream)) {
      tail.await(client.thread());
    }
    if (stream.isDefault()) {
      host.join(finishedBlocking);
    } else if (last != null) {
      host.join(last.timeline());
    }
  }

  /** Blocks the calling thread until all the work that there is now is done. */
  void synchronize() {
    awaitAll();
    host.join(finished);
  }

  /** As {@link #synchronize()}, for a wait that the driver does not promise: it orders nothing. */
  void awaitAll() {
    for (Work work : List.copyOf(outstanding).reversed()) {
      work.await(client.thread());
    }
  }

  void cancelAll() {
    List<Work> dropped = List.copyOf(outstanding);
    dropped.forEach(Work::cancel);
    dropped.forEach(Work::releaseSuccessors);
    outstanding.clear();
    streamTails.clear();
    scratchInUse.clear();
    Arrays.fill(queueTails, null);
    resident = 0;
    client.races().orderAll();
    if (dropped.stream().anyMatch(Work::isCollective)) {
      client.races().collectiveFailed();
    }
  }

  Stream<Hang.Waiter> waiters() {
    return outstanding.stream().map(Work::asWaiter);
  }

  /** The outstanding work that keeps a stream from being idle. */
  private List<Work> tailsOf(SimStream stream) {
    List<Work> tails = new ArrayList<>(1);
    for (Work tail : streamTails.values()) {
      if (stream.includes(tail.stream)) {
        tails.add(tail);
      }
    }
    return tails;
  }
}
