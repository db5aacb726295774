package dev.muster.core.window;

import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.core.link.Links;
import dev.muster.core.memory.Segments;
import dev.muster.core.support.Closed;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Makes a rank's windows and views. A segment that it has lent is freed once all have closed. */
final class Windows {
  private static final String VIEWING = "viewing a window";

  private final Party party;
  private final Links links;
  private final int nodeNumber;
  private final NavigableMap<Long, Owner.Part> closed = new TreeMap<>();

  Windows(Party party, Links links, int nodeNumber) {
    this.party = party;
    this.links = links;
    this.nodeNumber = nodeNumber;
  }

  int nodeNumber() {
    return nodeNumber;
  }

  Window create(long bytes, WindowOptions options) {
    Wrong.checkSize(Recipe.STEP, bytes, 1);
    Recipe recipe = Recipe.of(party.holdings().plan(), options);
    return party.together(Recipe.STEP, () -> create(bytes, options, recipe));
  }

  private Window create(long bytes, WindowOptions options, Recipe recipe) {
    // The driver may wait for enqueued work as it allocates and frees, with no deadline.
    party.engine().drain();
    party.releaseClosed();
    long token = party.drawToken("a window of " + bytes + " bytes with " + options);
    freeClosed();
    Owner.Part part = party.owner().part();
    Owner.Part memory = recipe.isLent() ? party.holdings().lent().part() : part.owner().part();
    Signals signals = Signals.open(party, part.owner());
    Mapped mapped =
        new Sharing(party, links, options, token, bytes)
            .share(recipe, memory.owner(), part.owner());
    Lease lease = new Lease(party.job(), mapped.onHost(), bytes, part.owner());
    party.releaseAfter(
        lease,
        mapped.kind().isOnDevice(),
        () -> {
          part.close();
          if (recipe.isLent()) {
            closed.put(token, memory);
          }
        });
    return new RankWindow(
        party,
        this,
        mapped,
        new RankWindow.Own(ownSeats(), heap(0, bytes), lease, signals, part.owner()));
  }

  Window view(Window window, long heapBytes) {
    if (!(window instanceof RankWindow viewed)) {
      throw Wrong.argument(
          VIEWING, "Muster did not make this window", "Pass what createWindow or view gave.");
    }
    viewed.requireOpen(VIEWING);
    Wrong.checkSize(VIEWING, heapBytes, 0);
    return party.together(VIEWING, () -> view(viewed, heapBytes)).get();
  }

  /** Gives what to do outside the call, where a full heap does not end the job. */
  private Supplier<Window> view(RankWindow viewed, long heapBytes) {
    party.releaseClosed();
    Heap whole = viewed.own().heap();
    List<Integer> seats = new ArrayList<>();
    long low = 0;
    long high = Long.MAX_VALUE;
    String purpose =
        "a view of window "
            + Long.toHexString(viewed.mapped().token())
            + " with a heap of "
            + heapBytes
            + " bytes";
    for (WireReader in :
        party.gather(
            purpose,
            new WireWriter().putInt(viewed.seat()).putLong(whole.next()).putLong(whole.limit()))) {
      seats.add(in.getInt());
      low = Math.max(low, in.getLong());
      high = Math.min(high, in.getLong());
    }
    long free = Math.max(0, high - low);
    if (heapBytes > free) {
      return () -> {
        throw Heap.full(VIEWING, heapBytes, free);
      };
    }
    long start = (high - heapBytes) & -Window.ALIGNMENT;
    Owner.Part part = party.owner().part();
    Mapped mapped = viewed.mapped();
    Lease lease = viewed.own().lease().sublet(mapped.onHost(), mapped.bytes(), part.owner());
    if (heapBytes > 0) {
      whole.cede(start, lease);
    }
    Signals signals = Signals.open(party, part.owner());
    RankWindow.Own own =
        new RankWindow.Own(seats, heap(start, start + heapBytes), lease, signals, part.owner());
    // On a device it may come to have a staging buffer.
    party.releaseAfter(lease, mapped.kind().isOnDevice(), part::close);
    Window view = new RankWindow(party, this, mapped, own);
    return () -> view;
  }

  /** Pinned host memory beside a device window, which goes when that does. */
  RankWindow staging(Mapped device, RankWindow.Own beside) {
    party.engine().drain();
    party.releaseClosed();
    long bytes = device.bytes();
    Optional<Obstacle> obstacle =
        new Room(party.platform()).forOrdinaryPages(Window.Kind.ANONYMOUS, bytes, 1);
    if (obstacle.isPresent()) {
      throw party.fail(obstacle.get());
    }
    Owner.Part part = beside.owner().part();
    long address = Segments.mapPrivate(party.platform(), bytes, part.owner());
    var _ = party.holdings().processor().pin(address, bytes, part.owner());
    List<Long> addresses =
        ownSeats().stream().map(seat -> seat == party.index() ? address : 0).toList();
    Mapped mapped =
        new Mapped(
            ~device.token(),
            Window.Kind.ANONYMOUS,
            bytes,
            party.platform().memory().pageSize(),
            Optional.empty(),
            addresses);
    RankWindow.Own own =
        new RankWindow.Own(
            ownSeats(),
            heap(0, bytes),
            beside.lease().sublet(mapped.onHost(), bytes, part.owner()),
            beside.signals(),
            part.owner());
    party.releaseAfter(own.lease(), true, part::close);
    return new RankWindow(party, this, mapped, own);
  }

  private void freeClosed() {
    WireWriter own = Closed.among(closed.navigableKeySet()).write();
    Closed.byAll(party.gather("closed windows", own).stream().map(Closed::read).toList())
        .forEach(token -> Objects.requireNonNull(closed.remove(token)).close());
  }

  private List<Integer> ownSeats() {
    return IntStream.range(0, party.size()).boxed().toList();
  }

  private Heap heap(long start, long end) {
    return new Heap(party.platform().tasks(), start, end);
  }
}
