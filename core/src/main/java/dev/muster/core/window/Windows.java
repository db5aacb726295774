package dev.muster.core.window;

import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.core.link.Links;
import dev.muster.core.memory.Importers;
import dev.muster.core.memory.Releaser;
import dev.muster.core.memory.Segments;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Makes a rank's windows and views. A segment that peers use at its address is freed once all have
 * closed.
 */
final class Windows {
  private static final String VIEWING = "viewing a window";

  private final NodeCalls node;
  private final Links links;
  private final Importers importers;

  Windows(NodeCalls node, Links links, Importers importers) {
    this.node = node;
    this.links = links;
    this.importers = importers;
  }

  Window create(long bytes, WindowOptions options) {
    ArgumentErrors.checkSize(WindowSpec.STEP, bytes, 1);
    WindowSpec spec = WindowSpec.of(node.resources().plan(), options);
    return node.together(WindowSpec.STEP, () -> create(bytes, options, spec));
  }

  private Window create(long bytes, WindowOptions options, WindowSpec spec) {
    // The driver may wait for enqueued work as it allocates and frees, with no deadline.
    node.executor().drain();
    node.releaser().releaseNow();
    long token = node.drawToken("a window of " + bytes + " bytes with " + options);
    // Peers have now said which windows they have closed, and the next round makes room for all.
    node.releaser().releaseNow();
    var _ = node.gather("freeing windows", new WireWriter());

    long number = importers.nextNumber();
    List<Integer> peers =
        IntStream.range(0, node.size())
            .filter(local -> local != node.index() && spec.isExported())
            .boxed()
            .toList();
    Releaser.Entry own = node.releaser().add(spec.isExported(), spec.kind().isOnDevice());
    Releaser.Entry others =
        spec.isExported() ? node.releaser().add(false, spec.kind().isOnDevice()) : own;
    own.owner().push(() -> importers.forget(number));
    importers.tellWhenClosed(number, peers, others.owner());
    Signals signals = Signals.open(node, others.owner());
    Mapped mapped =
        new SegmentExchange(node, links, options, token, bytes).share(spec, own, others);
    MappingScope scope = new MappingScope(node.context(), mapped.onHost(), bytes, others.owner());
    node.releaseAfter(scope, others);
    if (spec.isExported()) {
      scope.atEnd(
          () -> {
            var _ = own.closeRegions();
            node.releaser()
                .releaseWhen(
                    own, () -> own.closeRegions() && importers.remaining(number, peers).isEmpty());
          });
    }
    return new RankWindow(
        node, this, mapped, new RankWindow.Own(ownPlaces(), heap(0, bytes), scope, signals));
  }

  Window view(Window window, long heapBytes) {
    if (!(window instanceof RankWindow viewed)) {
      throw ArgumentErrors.argument(
          VIEWING, "Muster did not make this window", "Pass what createWindow or view gave.");
    }
    viewed.requireOpen(VIEWING);
    ArgumentErrors.checkSize(VIEWING, heapBytes, 0);
    return node.together(VIEWING, () -> view(viewed, heapBytes)).get();
  }

  /** Gives what to do outside the call, where a full heap does not end the job. */
  private Supplier<Window> view(RankWindow viewed, long heapBytes) {
    node.releaser().releaseNow();
    Heap whole = viewed.own().heap();
    List<Integer> places = new ArrayList<>();
    long low = 0;
    long high = Long.MAX_VALUE;
    String purpose =
        "a view of window "
            + Long.toHexString(viewed.mapped().token())
            + " with a heap of "
            + heapBytes
            + " bytes";
    for (WireReader in :
        node.gather(
            purpose,
            new WireWriter().putInt(viewed.place()).putLong(whole.next()).putLong(whole.limit()))) {
      places.add(in.getInt());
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
    Releaser.Entry part = node.releaser().add(false, false);
    Mapped mapped = viewed.mapped();
    MappingScope scope = viewed.own().scope().child(mapped.onHost(), mapped.bytes(), part.owner());
    if (heapBytes > 0) {
      whole.cede(start, scope);
    }
    Signals signals = Signals.open(node, part.owner());
    RankWindow.Own own = new RankWindow.Own(places, heap(start, start + heapBytes), scope, signals);
    node.releaseAfter(scope, part);
    Window view = new RankWindow(node, this, mapped, own);
    return () -> view;
  }

  /** Pinned host memory beside a device window, which goes when that does. */
  RankWindow staging(Mapped device, RankWindow.Own beside) {
    node.executor().drain();
    node.releaser().releaseNow();
    long bytes = device.bytes();
    Optional<Shortage> shortage =
        new HostCapacity(node.platform()).forOrdinaryPages(Window.Kind.ANONYMOUS, bytes, 1);
    if (shortage.isPresent()) {
      throw shortage.get().fail(node.context());
    }
    Releaser.Entry part = node.releaser().add(false, true);
    long address = Segments.mapPrivate(node.platform(), bytes, part.owner());
    var _ = node.resources().processor().pin(address, bytes, part.owner());
    List<Long> addresses =
        ownPlaces().stream().map(place -> place == node.index() ? address : 0).toList();
    Mapped mapped =
        new Mapped(
            ~device.token(),
            Window.Kind.ANONYMOUS,
            bytes,
            node.platform().memory().pageSize(),
            Optional.empty(),
            addresses,
            Map.of(address, node.releaser().region(part, address, bytes)));
    RankWindow.Own own =
        new RankWindow.Own(
            ownPlaces(),
            heap(0, bytes),
            beside.scope().child(mapped.onHost(), bytes, part.owner()),
            beside.signals());
    node.releaseAfter(own.scope(), part);
    return new RankWindow(node, this, mapped, own);
  }

  private List<Integer> ownPlaces() {
    return IntStream.range(0, node.size()).boxed().toList();
  }

  private Heap heap(long start, long end) {
    return new Heap(node.platform().tasks(), start, end);
  }
}
