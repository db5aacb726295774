package dev.muster.core.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.Port;
import dev.muster.platform.StepList;
import dev.muster.platform.internal.Interpreter;
import dev.muster.platform.internal.Reduction;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/** Runs every rank's schedule in one heap, in an order that a seed picks. */
final class Ranks implements Interpreter.Bus, Reduction.Addresses {
  private static final int SLOTS = 4;

  final MemorySegment memory = MemorySegment.ofArray(new long[4 << 20]);
  private final List<Topology> topologies;
  private final Map<List<Integer>, Long> ends = new HashMap<>();
  private long used = 64;

  Ranks(List<Topology> topologies) {
    this.topologies = topologies;
  }

  long allocate(long bytes) {
    used += Math.ceilDiv(bytes, 16) * 16;
    return used - Math.ceilDiv(bytes, 16) * 16;
  }

  /** Says whether all have ended. A rank's next kernel starts once all of its blocks have. */
  boolean run(List<CallSchedule> schedules, Random random) {
    List<Iterator<CallSchedule.Kernel>> kernels =
        schedules.stream().map(each -> each.kernels().iterator()).toList();
    List<List<Interpreter>> running =
        schedules.stream().<List<Interpreter>>map(_ -> new ArrayList<>()).toList();
    for (boolean moved = true; moved; ) {
      moved = false;
      int first = random.nextInt(schedules.size());
      for (int i = 0; i < schedules.size(); i++) {
        int rank = (first + i) % schedules.size();
        if (running.get(rank).isEmpty() && kernels.get(rank).hasNext()) {
          running.get(rank).addAll(start(rank, kernels.get(rank).next()));
        }
        for (Interpreter block : List.copyOf(running.get(rank))) {
          Interpreter.Outcome outcome = Interpreter.Outcome.ADVANCED;
          for (int steps = 1 + random.nextInt(6);
              steps > 0 && outcome == Interpreter.Outcome.ADVANCED;
              steps--) {
            outcome = block.step();
            moved |= outcome != Interpreter.Outcome.BLOCKED;
          }
          if (outcome == Interpreter.Outcome.FINISHED) {
            running.get(rank).remove(block);
          }
        }
      }
    }
    return running.stream().allMatch(List::isEmpty);
  }

  private List<Interpreter> start(int rank, CallSchedule.Kernel kernel) {
    assertThat(StepList.fits(kernel.tracks(), kernel.peers().size())).isTrue();
    Topology topology = topologies.get(rank);
    long control = (long) topology.blocks() * Port.CONTROL_BYTES;
    List<Port> ports = new ArrayList<>();
    for (int peer : kernel.peers()) {
      long in = end(rank, peer);
      long out = end(peer, rank);
      ports.add(
          new Port(
              peer, in, out, in + control, out + control, SLOTS, (int) topology.slotBytes(), 0, 0));
    }
    StepList list =
        new StepList(
            kernel.tracks(), ports, null, 0, allocate(StepList.DOORBELLS), 0, false, false);
    List<Interpreter> blocks =
        IntStream.range(0, list.blocks()).mapToObj(block -> new Interpreter(this, block)).toList();
    blocks.forEach(block -> block.start(list));
    return blocks;
  }

  private long end(int at, int from) {
    Topology topology = topologies.get(at);
    return ends.computeIfAbsent(
        List.of(at, from),
        _ -> allocate(topology.blocks() * (Port.CONTROL_BYTES + SLOTS * topology.slotBytes())));
  }

  @Override
  public long load(long address) {
    return memory.get(ValueLayout.JAVA_LONG, address);
  }

  @Override
  public void store(long address, long value) {
    memory.set(ValueLayout.JAVA_LONG, address, value);
  }

  @Override
  public void storeFenced(long address, long value) {
    store(address, value);
  }

  @Override
  public void ring(long doorbell) {
    throw new AssertionError("no port has doorbells");
  }

  @Override
  public void copy(long[] to, int targets, long from, long bytes) {
    for (int i = 0; i < targets; i++) {
      MemorySegment.copy(memory, from, memory, to[i], bytes);
    }
  }

  @Override
  public void reduce(Reduction reduction) {
    reduction.run(this);
  }

  @Override
  public MemorySegment segment(long address, long bytes, boolean written) {
    return memory;
  }

  @Override
  public long offset(long address) {
    return address;
  }
}
