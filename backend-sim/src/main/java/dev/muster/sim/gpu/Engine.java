package dev.muster.sim.gpu;

import dev.muster.platform.StepList;
import dev.muster.sim.Hang;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.WaitQueue;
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
final class Engine {
  private static final int THREADS_PER_MULTIPROCESSOR = 2 * StepList.THREADS;

  /** Kernels that wait for room. */
  final WaitQueue roomFreed = new WaitQueue();

  /** The scratch memory of the step lists that are running. */
  final Set<Long> scratchInUse = new HashSet<>();

  private final Client client;
  private final int queues;
  private final int capacity;
  private final Set<Work> outstanding = new LinkedHashSet<>();

  /** The latest outstanding work of each stream. */
  private final Map<Long, Work> streamTails = new TreeMap<>();

  private final @Nullable Work[] queueTails;
  private int streamsCreated;
  private int resident;

  Engine(Session session, Device device) {
    client = session.client;
    queues = session.hardwareQueues();
    queueTails = new Work[queues];
    capacity = device.spec.multiprocessors() * THREADS_PER_MULTIPROCESSOR / StepList.THREADS;
  }

  int nextQueue() {
    return streamsCreated++ % queues;
  }

  void enqueue(Work work) {
    for (Work tail : streamTails.values()) {
      if (work.stream.follows(tail.stream)) {
        work.runAfter(tail);
      }
    }
    Work ahead = queueTails[work.stream.queue];
    if (ahead != null) {
      work.queueBehind(ahead);
    }
    queueTails[work.stream.queue] = work;
    streamTails.put(work.stream.handle, work);
    outstanding.add(work);
    work.wakeIfFree();
  }

  void retire(Work work) {
    outstanding.remove(work);
    streamTails.remove(work.stream.handle, work);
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

  boolean isIdle(SimStream stream) {
    return streamTails.values().stream().noneMatch(tail -> stream.includes(tail.stream));
  }

  /** Blocks the calling thread until the work that a stream has now is done. */
  void await(SimStream stream) {
    for (Work tail : List.copyOf(streamTails.values())) {
      if (stream.includes(tail.stream)) {
        tail.await(client.thread());
      }
    }
  }

  /** Blocks the calling thread until all the work that there is now is done. */
  void awaitAll() {
    for (Work tail : List.copyOf(streamTails.values())) {
      tail.await(client.thread());
    }
  }

  void cancelAll() {
    outstanding.forEach(Work::cancel);
    outstanding.clear();
    streamTails.clear();
    scratchInUse.clear();
    Arrays.fill(queueTails, null);
    resident = 0;
  }

  Stream<Hang.Waiter> waiters() {
    return outstanding.stream()
        .map(work -> new Hang.Waiter(client.name(), work.describe(), work.waitsFor(), List.of()));
  }
}
