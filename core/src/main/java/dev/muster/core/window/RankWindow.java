package dev.muster.core.window;

import dev.muster.Window;
import dev.muster.core.executor.HostCopies;
import dev.muster.platform.Move;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** One rank's end of a window, a view of one, or its staging buffer. */
final class RankWindow implements Window {
  private static final String USING = "using a window";
  private static final String COPYING = "copying through a window";

  /**
   * What a window has for itself.
   *
   * @param places the place of each rank of the node
   */
  record Own(List<Integer> places, Heap heap, MappingScope scope, Signals signals) {}

  private final NodeCalls node;
  private final Windows windows;
  private final Mapped mapped;
  private final Own own;
  private @Nullable RankWindow staging;

  RankWindow(NodeCalls node, Windows windows, Mapped mapped, Own own) {
    this.node = node;
    this.windows = windows;
    this.mapped = mapped;
    this.own = own;
  }

  @Override
  public Kind kind() {
    return mapped.kind();
  }

  @Override
  public long size() {
    return mapped.bytes();
  }

  @Override
  public long pageSize() {
    return mapped.pageSize();
  }

  @Override
  public Optional<Passing> passing() {
    return mapped.passing();
  }

  @Override
  public OptionalLong address(int rank) {
    requireOpen(USING);
    int index = node.indexOf(rank, USING);
    long address = index < 0 ? 0 : addressAt(index);
    return address == 0 ? OptionalLong.empty() : OptionalLong.of(address);
  }

  @Override
  public Optional<MemorySegment> segment(int rank) {
    OptionalLong address = address(rank);
    return address.isEmpty() || kind().isOnDevice()
        ? Optional.empty()
        : Optional.of(view(address.getAsLong()));
  }

  @Override
  public OptionalLong translate(long address, int rank) {
    OptionalLong there = address(rank);
    long offset = address - addressAt(node.index());
    if (rank == self()) {
      throw ArgumentErrors.argument(
          USING, "rank " + rank + " is this rank", "Use the address as it is.");
    } else if (offset < 0 || offset >= size()) {
      throw ArgumentErrors.argument(
          USING,
          "the address 0x" + Long.toHexString(address) + " is not in this rank's segment",
          "Pass this rank's address, plus an offset below the window's size.");
    }
    return there.isEmpty() ? there : OptionalLong.of(there.getAsLong() + offset);
  }

  @Override
  public void put(int rank, long offset, MemorySegment source) {
    long start = reach(rank, offset, source.byteSize());
    if (!kind().isOnDevice()) {
      mapped.regionAt(start).overwrite(start + offset, source.byteSize());
      MemorySegment.copy(source, 0, view(start), offset, source.byteSize());
      return;
    }
    requireUsable(source);
    if (source.byteSize() > 0) {
      node.copies().write(COPYING, mapped.regionAt(start), start + offset, source);
    }
  }

  @Override
  public void get(int rank, long offset, MemorySegment target) {
    long start = reach(rank, offset, target.byteSize());
    if (target.isReadOnly()) {
      throw ArgumentErrors.argument(
          COPYING, "the target is read-only", "Pass a segment that can be written.");
    } else if (kind().isOnDevice()) {
      requireUsable(target);
      if (target.byteSize() > 0) {
        node.copies().read(COPYING, mapped.regionAt(start), start + offset, target);
      }
    } else {
      mapped.regionAt(start).requireIntact(start + offset, target.byteSize());
      MemorySegment.copy(view(start), offset, target, 0, target.byteSize());
    }
  }

  @Override
  public void put(int rank, long offset, long ownOffset, long bytes) {
    copy(rank, offset, self(), ownOffset, bytes);
  }

  @Override
  public void get(int rank, long offset, long ownOffset, long bytes) {
    copy(self(), ownOffset, rank, offset, bytes);
  }

  @Override
  public void signal(int rank) {
    int to = neighbour(rank, "signalling");
    run("signalling", () -> own.signals().send(to));
  }

  @Override
  public void awaitSignal(int rank) {
    int from = neighbour(rank, "awaiting a signal");
    run("awaiting a signal", () -> own.signals().await(from));
  }

  @Override
  public long allocate(long bytes) {
    requireOpen(USING);
    return own.heap().allocate(bytes);
  }

  @Override
  public long available() {
    requireOpen(USING);
    return own.heap().available();
  }

  @Override
  public void reset() {
    requireOpen(USING);
    own.heap().reset();
  }

  @Override
  public Optional<Window> staging() {
    requireOpen(USING);
    if (!kind().isOnDevice()) {
      return Optional.empty();
    } else if (staging == null || staging.own.scope().isOver()) {
      staging =
          node.calls()
              .call(
                  "making a staging buffer",
                  () -> requireOpen(USING),
                  () -> windows.staging(mapped, own));
    }
    return Optional.of(staging);
  }

  @Override
  public void selfTest() {
    requireOpen(SelfTest.STEP);
    var _ =
        node.together(
            SelfTest.STEP,
            () -> {
              new SelfTest(node, this).run(node.context().table().nodeOf(self()));
              return true;
            });
  }

  @Override
  public void close() {
    node.close(own.scope());
  }

  Mapped mapped() {
    return mapped;
  }

  Own own() {
    return own;
  }

  int place() {
    return own.places().get(node.index());
  }

  /** The segment of the rank with this index in the node, or 0. */
  long addressAt(int index) {
    return mapped.addresses().get(own.places().get(index));
  }

  void requireOpen(String step) {
    if (own.scope().isOver()) {
      throw ArgumentErrors.usage(
          step,
          "the window is closed, or what it belongs to is",
          "Close it only after its last use.");
    }
  }

  MemorySegment view(long start) {
    return own.scope().view(start);
  }

  private void copy(int to, long toOffset, int from, long fromOffset, long bytes) {
    long target = reach(to, toOffset, bytes);
    long source = reach(from, fromOffset, bytes);
    if (to == from && Math.abs(toOffset - fromOffset) < bytes) {
      throw ArgumentErrors.argument(
          COPYING, "the two ranges overlap", "Pass ranges that are apart.");
    }
    node.throwIfFailed();
    mapped.regionAt(source).requireIntact(source + fromOffset, bytes);
    if (kind().isOnDevice()) {
      Move move =
          Move.copy(
              List.of(new Move.Local(target + toOffset)),
              new Move.Local(source + fromOffset),
              bytes);
      HostCopies copies = node.copies();
      Runnable copy = () -> node.executor().copy(bytes > 0 ? List.of(move) : List.of());
      run(
          COPYING,
          () ->
              copies.holding(
                  COPYING,
                  mapped.regionAt(source),
                  () -> copies.holding(COPYING, mapped.regionAt(target), copy)));
    } else {
      MemorySegment.copy(view(source), fromOffset, view(target), toOffset, bytes);
    }
  }

  private void run(String step, Runnable work) {
    node.run(step, () -> requireOpen(step), work);
  }

  /** The start of a rank's segment, once a range of it is known to be within reach. */
  private long reach(int rank, long offset, long bytes) {
    OptionalLong start = address(rank);
    if (start.isEmpty()) {
      throw ArgumentErrors.argument(
          COPYING,
          "rank " + self() + " has not mapped the segment of rank " + rank,
          "Ask the window for the rank's address first, and send to it where there is none.");
    } else if (offset < 0 || bytes < 0 || bytes > size() - offset) {
      throw ArgumentErrors.argument(
          COPYING,
          bytes + " bytes at offset " + offset + " do not fit a window of " + size(),
          "Stay within the window.");
    }
    if (rank != self()) {
      node.throwIfFailed();
    }
    return start.getAsLong();
  }

  private static void requireUsable(MemorySegment segment) {
    if (!segment.scope().isAlive() || !segment.isAccessibleBy(Thread.currentThread())) {
      throw ArgumentErrors.argument(
          COPYING,
          "the segment is closed, or confined to another thread",
          "Pass one that this thread can use.");
    }
  }

  private int neighbour(int rank, String step) {
    requireOpen(step);
    int index = node.indexOf(rank, step);
    if (index < 0) {
      throw ArgumentErrors.argument(
          step, "rank " + rank + " is on another node", "Send to it, or receive from it.");
    }
    return index;
  }

  private int self() {
    return node.context().rank();
  }
}
