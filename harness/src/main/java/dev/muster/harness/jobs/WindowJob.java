package dev.muster.harness.jobs;

import dev.muster.Communicator;
import dev.muster.Node;
import dev.muster.SharedObject;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.harness.Rank;
import dev.muster.harness.RankCode;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;

/**
 * A job that shares memory across each node: a window, its self-test, puts round the node's ranks
 * with signals, a view, and a counter in a shared object under a semaphore. Every value is checked.
 *
 * <p>It names the points {@code @joined}, {@code @mapped}, {@code @holding} (the semaphore) and
 * {@code @closing}.
 *
 * @param bytes the size of each put, at least 1
 */
public record WindowJob(long bytes, WindowOptions options) implements RankCode {
  private static final int LARGEST_PUT = 1 << 20;

  @Override
  public void run(Rank rank) {
    try (Communicator comm = rank.join()) {
      rank.point("joined");
      try (Window window = comm.node().createWindow(2 * bytes + Window.ALIGNMENT, options)) {
        rank.point("mapped");
        window.selfTest();
        passOn(comm, window);
        try (Window view = comm.node().view(window, 0)) {
          passOn(comm, view);
        }
      }
      count(rank, comm.node());
      rank.point("closing");
    }
  }

  /** Each rank puts its own values in the next one's segment, which then copies them within it. */
  private void passOn(Communicator comm, Window window) {
    List<Integer> members = comm.node().members();
    int next = members.get((comm.node().localRank() + 1) % members.size());
    int previous = members.get(Math.floorMod(comm.node().localRank() - 1, members.size()));
    int length = (int) Math.min(bytes, LARGEST_PUT);
    if (window.address(next).isPresent()) {
      window.put(next, 0, MemorySegment.ofArray(values(comm.rank(), length)));
    }
    window.signal(next);
    window.awaitSignal(previous);
    if (window.address(previous).isPresent()) {
      byte[] arrived = new byte[length];
      window.get(comm.rank(), 0, bytes, length);
      window.get(comm.rank(), bytes, MemorySegment.ofArray(arrived));
      if (!Arrays.equals(arrived, values(previous, length))) {
        throw new AssertionError("wrong data: the put of rank " + previous + " was mangled");
      }
    }
    comm.node().barrier();
  }

  private static void count(Rank rank, Node node) {
    // Names are the machine's, and other jobs may be running.
    String name = HexFormat.of().toHexDigits(Arrays.hashCode(rank.id().bytes()));
    try (SharedObject.Semaphores lock = node.sharedSemaphores(name + ".lock", Window.ALIGNMENT);
        SharedObject.Array<Integer> counter = node.sharedInts(name + ".count", Integer.BYTES)) {
      lock.open();
      counter.open();
      lock.acquire(0);
      int before = counter.get(0);
      rank.point("holding");
      counter.set(0, before + 1);
      lock.release(0);
      node.barrier();
      if (counter.get(0) != node.members().size()) {
        throw new AssertionError(
            "wrong data: " + node.members().size() + " ranks counted to " + counter.get(0));
      }
    }
  }

  private static byte[] values(int rank, int length) {
    byte[] values = new byte[length];
    new Random(rank).nextBytes(values);
    return values;
  }
}
