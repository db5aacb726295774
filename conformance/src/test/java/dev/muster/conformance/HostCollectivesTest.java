package dev.muster.conformance;

import static dev.muster.DataType.BFLOAT16;
import static dev.muster.DataType.FLOAT32;
import static dev.muster.DataType.INT8;
import static dev.muster.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.management.OperatingSystemMXBean;
import com.sun.management.ThreadMXBean;
import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.LocalRanks;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.Transfer;
import dev.muster.cuda.HostBackend;
import dev.muster.platform.Memory;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** What only real memory and a real JVM can show. */
@EnabledOnOs(OS.LINUX)
class HostCollectivesTest {
  private static final int BUFFERS = 6;

  /** One thread drives both ranks, so that no wait is ever long enough to need a deadline. */
  @Test
  void theSteadyStateAllocatesNothing() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    try (Backend backend = HostBackend.open();
        LocalRanks ranks = backend.initAll(2, Options.defaults().bufferSize(4096))) {
      List<Consumer<Communicator>> work = ranks.each(HostCollectivesTest::everyOperation);
      Consumer<Communicator> body = comm -> work.get(comm.rank()).accept(comm);
      Communicator first = ranks.communicators().getFirst();
      long least = Long.MAX_VALUE;
      // The JDK's own code may allocate until it is compiled, however long a busy machine takes.
      for (int batch = 0; batch < 2000 && least > 0; batch++) {
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < 10; i++) {
          ranks.group(body);
          first.await(first.stream());
        }
        least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
      }
      assertThat(least).isZero();
    }
  }

  @Test
  void norDoesItWithAThreadForEachRank() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    try (Backend backend = HostBackend.open();
        LocalRanks ranks = backend.initAll(2, Options.defaults().bufferSize(4096))) {
      List<Long> least =
          ranks.each(
              comm -> {
                Consumer<Communicator> work = everyOperation(comm);
                long own = Long.MAX_VALUE;
                for (int batch = 0; batch < 500; batch++) {
                  long before = threads.getCurrentThreadAllocatedBytes();
                  work.accept(comm);
                  own = Math.min(own, threads.getCurrentThreadAllocatedBytes() - before);
                  if (comm.allGather(new byte[own == 0 ? 0 : 1]).stream()
                      .allMatch(left -> left.length == 0)) {
                    break;
                  }
                }
                return own;
              });
      assertThat(least).containsOnly(0L);
    }
  }

  /** The inputs are untouched pages but for a few bytes, so only the result takes memory. */
  @Test
  void moreThanTwoToThe31BytesAreReduced() {
    long count = (1L << 31) + 4104;
    var system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    assumeTrue(system.getTotalMemorySize() > 3 * count, "it needs a machine with 6 GiB");
    List<Long> marks = List.of(0L, (1L << 31) - 1, 1L << 31, count - 1);
    try (Backend backend = HostBackend.open();
        LocalRanks ranks = backend.initAll(2, Options.defaults())) {
      Memory memory = backend.platform().memory();
      long[] places = {memory.mapAnonymous(count), memory.mapAnonymous(count)};
      try {
        for (long place : places) {
          marks.forEach(
              mark -> memory.view(place + mark, 1).fill((byte) (1 + marks.indexOf(mark))));
        }
        ranks.group(
            comm ->
                comm.reduce(places[comm.rank()], places[0], count / 8, DataType.INT64, SUM, 0, 0));
        MemorySegment result = memory.view(places[0], count);
        assertThat(marks.stream().map(mark -> (int) result.get(ValueLayout.JAVA_BYTE, mark)))
            .containsExactly(2, 4, 6, 8);
      } finally {
        Arrays.stream(places).forEach(place -> memory.unmap(place, count));
      }
    }
  }

  /** Calls of every kind and algorithm, which alternate between several buffers. */
  private static Consumer<Communicator> everyOperation(Communicator owner) {
    List<Buffer> buffers = Stream.generate(() -> owner.allocate(8192)).limit(BUFFERS).toList();
    int peer = 1 - owner.rank();
    List<Transfer> swap =
        List.of(
            Transfer.send(buffers.get(0), 3000, INT8, peer),
            Transfer.receive(buffers.get(1), 3000, INT8, peer));
    return comm -> {
      for (int i = 0; i < BUFFERS; i++) {
        Buffer from = buffers.get(i);
        Buffer to = buffers.get((i + 1) % BUFFERS);
        int count = i % 2 == 0 ? 8 : 1000;
        comm.allReduce(from, to, count, FLOAT32, SUM, 0);
        comm.reduce(from, to, count, BFLOAT16, ReduceOp.AVERAGE, 1, 0);
        comm.broadcast(from, to, count, FLOAT32, 0, 0);
        comm.allGather(from, to, count, FLOAT32, 0);
        comm.reduceScatter(from, to, count, INT8, ReduceOp.MAX, 0);
        comm.allToAll(from, to, count, FLOAT32, 0);
        comm.exchange(swap, 0);
        if (peer == 1) {
          comm.send(from, count, FLOAT32, peer, 0);
        } else {
          comm.receive(to, count, FLOAT32, peer, 0);
        }
      }
    };
  }
}
