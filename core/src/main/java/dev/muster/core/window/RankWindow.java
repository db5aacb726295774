package dev.muster.core.window;

import dev.muster.Window;
import dev.muster.core.support.Owner;
import dev.muster.platform.Step;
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
   * @param seats the seat of each rank of the node
   */
  record Own(List<Integer> seats, Heap heap, Lease lease, Signals signals, Owner owner) {}

  private final Party party;
  private final Windows windows;
  private final Mapped mapped;
  private final Own own;
  private @Nullable RankWindow staging;

  RankWindow(Party party, Windows windows, Mapped mapped, Own own) {
    this.party = party;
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
    int index = party.indexOf(rank, USING);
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
    long offset = address - addressAt(party.index());
    if (rank == self()) {
      throw Wrong.argument(USING, "rank " + rank + " is this rank", "Use the address as it is.");
    } else if (offset < 0 || offset >= size()) {
      throw Wrong.argument(
          USING,
          "the address 0x" + Long.toHexString(address) + " is not in this rank's segment",
          "Pass this rank's address, plus an offset below the window's size.");
    }
    return there.isEmpty() ? there : OptionalLong.of(there.getAsLong() + offset);
  }

  @Override
  public void put(int rank, long offset, MemorySegment source) {
    long start = reach(rank, offset, source.byteSize());
    if (kind().isOnDevice()) {
      requireUsable(source);
      onDevice(
          source.byteSize(),
          () ->
              party.holdings().processor().write(start + offset, source, party.holdings().waits()));
    } else {
      MemorySegment.copy(source, 0, view(start), offset, source.byteSize());
    }
  }

  @Override
  public void get(int rank, long offset, MemorySegment target) {
    long start = reach(rank, offset, target.byteSize());
    if (target.isReadOnly()) {
      throw Wrong.argument(
          COPYING, "the target is read-only", "Pass a segment that can be written.");
    } else if (kind().isOnDevice()) {
      requireUsable(target);
      onDevice(
          target.byteSize(),
          () ->
              party.holdings().processor().read(start + offset, target, party.holdings().waits()));
    } else {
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
    } else if (staging == null || staging.own.lease().isOver()) {
      staging =
          party.call(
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
        party.together(
            SelfTest.STEP,
            () -> {
              new SelfTest(party, this).run(windows.nodeNumber());
              return true;
            });
  }

  @Override
  public void close() {
    party.close(own.lease());
  }

  Mapped mapped() {
    return mapped;
  }

  Own own() {
    return own;
  }

  int seat() {
    return own.seats().get(party.index());
  }

  /** The segment of the rank with this index in the node, or 0. */
  long addressAt(int index) {
    return mapped.addresses().get(own.seats().get(index));
  }

  void requireOpen(String step) {
    if (own.lease().isOver()) {
      throw Wrong.usage(
          step,
          "the window is closed, or what it belongs to is",
          "Close it only after its last use.");
    }
  }

  MemorySegment view(long start) {
    return own.lease().view(start);
  }

  private void copy(int to, long toOffset, int from, long fromOffset, long bytes) {
    long target = reach(to, toOffset, bytes);
    long source = reach(from, fromOffset, bytes);
    if (to == from && Math.abs(toOffset - fromOffset) < bytes) {
      throw Wrong.argument(COPYING, "the two ranges overlap", "Pass ranges that are apart.");
    } else if (kind().isOnDevice()) {
      onDevice(
          bytes,
          () ->
              party
                  .engine()
                  .runAlone(List.of(new Step.Copy(target + toOffset, source + fromOffset, bytes))));
    } else {
      MemorySegment.copy(view(source), fromOffset, view(target), toOffset, bytes);
    }
  }

  private void run(String step, Runnable work) {
    party.run(step, () -> requireOpen(step), work);
  }

  /** Copies after the collectives that may be using the memory. */
  private void onDevice(long bytes, Runnable copy) {
    run(
        COPYING,
        () -> {
          party.engine().drain();
          if (bytes > 0) {
            copy.run();
          }
        });
  }

  /** The start of a rank's segment, once a range of it is known to be within reach. */
  private long reach(int rank, long offset, long bytes) {
    OptionalLong start = address(rank);
    if (start.isEmpty()) {
      throw Wrong.argument(
          COPYING,
          "rank " + self() + " has not mapped the segment of rank " + rank,
          "Ask the window for the rank's address first, and send to it where there is none.");
    } else if (offset < 0 || bytes < 0 || bytes > size() - offset) {
      throw Wrong.argument(
          COPYING,
          bytes + " bytes at offset " + offset + " do not fit a window of " + size(),
          "Stay within the window.");
    }
    party.job().throwIfFailed();
    return start.getAsLong();
  }

  private static void requireUsable(MemorySegment segment) {
    if (!segment.scope().isAlive() || !segment.isAccessibleBy(Thread.currentThread())) {
      throw Wrong.argument(
          COPYING,
          "the segment is closed, or confined to another thread",
          "Pass one that this thread can use.");
    }
  }

  private int neighbour(int rank, String step) {
    requireOpen(step);
    int index = party.indexOf(rank, step);
    if (index < 0) {
      throw Wrong.argument(
          step, "rank " + rank + " is on another node", "Send to it, or receive from it.");
    }
    return index;
  }

  private int self() {
    return party.job().members().self();
  }
}
