package dev.muster.conformance.differential.play;

import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Verbs;
import dev.muster.platform.Verbs.Completion;
import dev.muster.platform.Verbs.MemoryRegion;
import dev.muster.platform.Verbs.QueuePair;
import dev.muster.platform.Verbs.Span;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/** Verbs on the first port of the first card. Each move makes what it needs, and releases it. */
final class VerbsMoves {
  static final List<Action> ALL =
      List.of(
          new Action("query a card", 1, hand -> with(hand, VerbsMoves::query)),
          new Action("register memory with a card", 1, hand -> with(hand, VerbsMoves::register)),
          new Action("release out of turn", 1, hand -> with(hand, VerbsMoves::releaseOutOfTurn)),
          new Action("modify out of turn", 2, hand -> with(hand, VerbsMoves::modifyOutOfTurn)),
          new Action("fill a queue", 1, hand -> with(hand, VerbsMoves::fillQueue)),
          new Action("exchange", 6, hand -> with(hand, VerbsMoves::exchange)));

  /** These need a GPU too. */
  static final List<Action> WITH_A_GPU =
      List.of(new Action("register a dma-buf", 1, hand -> with(hand, VerbsMoves::registerDmaBuf)));

  private static final int BYTES = 64 << 10;
  private static final int DEPTH = 7;
  private static final int TIMEOUT_268_MILLISECONDS = 16;
  private static final long PATIENCE_NANOS = 10_000_000_000L;
  private static final long PAUSE_NANOS = 2_000_000;
  private static final int QUIET_PAUSES = 10;

  private interface Script {
    void play(VerbsMoves moves) throws InterruptedException;
  }

  private enum Kind {
    SEND,
    RECEIVE,
    READ;

    /**
     * Drivers differ in how they say that a receive was too small or lay outside its region. The
     * simulator tells the two apart, as InfiniBand specifies, and Soft-RoCE in Linux 6.1 does not.
     */
    String describe(Completion completion) {
      return switch (completion.status()) {
        case Completion.SUCCESS -> this == RECEIVE ? "0:" + completion.bytes() : "0";
        case Completion.LOCAL_LENGTH_ERROR,
            Completion.LOCAL_OPERATION_ERROR,
            Completion.LOCAL_PROTECTION_ERROR ->
            this == RECEIVE ? "no room" : "" + completion.status();
        case Completion.REMOTE_INVALID_REQUEST, Completion.REMOTE_OPERATION_ERROR ->
            this == SEND ? "no room" : "" + completion.status();
        default -> "" + completion.status();
      };
    }
  }

  /** A queue pair with a completion queue and memory of its own. */
  private record End(QueuePair pair, long queue, long memory, MemoryRegion region) {
    Span span(int bytes) {
      return new Span(memory, bytes, region.localKey());
    }
  }

  private final Hand hand;
  private final Verbs verbs;
  private final Deque<Runnable> releases = new ArrayDeque<>();
  private long context;
  private long domain;

  private VerbsMoves(Hand hand) {
    this.hand = hand;
    this.verbs = hand.platform.verbs();
  }

  private static void with(Hand hand, Script script) throws InterruptedException {
    VerbsMoves moves = new VerbsMoves(hand);
    try {
      moves.open();
      script.play(moves);
    } finally {
      moves.releases.forEach(hand::attempt);
    }
  }

  private void open() {
    context = verbs.open(verbs.devices().getFirst());
    releases.push(() -> verbs.close(context));
    domain = verbs.createDomain(context);
    releases.push(() -> verbs.destroyDomain(domain));
  }

  private void query() {
    hand.attempt(() -> verbs.close(verbs.open("no_such_card")));
    int port = hand.oneOf(1, 1, 0, verbs.ports(context) + 1);
    hand.attempt(() -> hand.say(verbs.port(context, port).active()));
    hand.attempt(() -> hand.say(verbs.gids(context, port).getFirst().index()));
    hand.attempt(
        () ->
            verbs.destroyCompletionQueue(
                verbs.createCompletionQueue(context, hand.oneOf(1, 0, 1 << 30))));
  }

  private void register() {
    long memory = map();
    long address = hand.oneIn(4) ? 4096 : memory + hand.oneOf(0, 1, 4096);
    verbs.deregister(verbs.register(domain, address, hand.oneOf(1, 100, 8192), hand.oneIn(2)));
  }

  private void registerDmaBuf() {
    DeviceMemory memory = hand.platform.deviceMemory();
    long address = memory.allocate(2 << 20);
    releases.push(() -> memory.free(address));
    int descriptor = memory.exportDmaBuf(address + hand.oneOf(0, 0, 1), BYTES);
    releases.push(() -> hand.platform.descriptors().close(descriptor));
    verbs.deregister(
        verbs.registerDmaBuf(domain, address, BYTES, hand.oneOf(0, BYTES), descriptor));
  }

  private void releaseOutOfTurn() {
    End end = newEnd(false);
    hand.attempt(() -> verbs.destroyCompletionQueue(end.queue));
    hand.attempt(() -> verbs.destroyDomain(domain));
    hand.attempt(() -> verbs.createQueuePair(domain, end.queue, 1 << 30));
  }

  private void modifyOutOfTurn() {
    QueuePair pair = newEnd(false).pair;
    for (int i = 0; i < 5; i++) {
      int port = hand.oneOf(1, 1, 1, 9);
      Runnable modify =
          switch (hand.below(3)) {
            case 0 -> () -> verbs.toInit(pair, port, false);
            case 1 -> () -> verbs.toReadyToReceive(pair, routeTo(pair));
            default -> () -> verbs.toReadyToSend(pair, TIMEOUT_268_MILLISECONDS, 7);
          };
      hand.say(hand.attempt(modify));
    }
  }

  /** Drivers round a queue's size up, so only whether it has an end can be compared. */
  private void fillQueue() {
    End end = newEnd(false);
    End peer = newEnd(false);
    connect(end, peer, true);
    connect(peer, end, true);
    Runnable post =
        switch (hand.below(3)) {
          case 0 -> () -> verbs.postReceive(end.pair, 1, Span.NONE);
          case 1 -> () -> verbs.postSend(end.pair, 1, Span.NONE);
          default -> {
            // Reads wait behind a send that has no receive.
            verbs.postSend(end.pair, 1, Span.NONE);
            yield () -> verbs.postRead(end.pair, 1, end.span(1), peer.span(1));
          }
        };
    for (int posted = 0; posted < 100 * DEPTH; posted++) {
      post.run();
    }
  }

  /** A few operations from one end. After one that fails, the others meet failed queue pairs. */
  private void exchange() throws InterruptedException {
    End from = newEnd(false);
    End to = newEnd(!hand.oneIn(4));
    connect(from, to, false);
    if (!hand.oneIn(10)) {
      connect(to, from, !hand.oneIn(4));
    } else {
      verbs.toInit(to.pair, 1, true);
    }
    for (int id = 1; id <= 4; id++) {
      int bytes = hand.oneOf(0, 1, 1024, 5000, BYTES / 2);
      view(from).fill((byte) id);
      view(to).fill((byte) -id);
      boolean read = hand.oneIn(4);
      if (read) {
        int key = to.region.remoteKey() + (hand.oneIn(6) ? 0x7000 : 0);
        verbs.postRead(from.pair, id, from.span(Math.max(1, bytes)), new Span(to.memory, 0, key));
      } else {
        send(from, to, id, bytes);
      }
      boolean sent = say(completions(from, PATIENCE_NANOS), read ? Kind.READ : Kind.SEND);
      boolean received = say(completions(to, 0), Kind.RECEIVE);
      if (sent && (read || received)) {
        MemorySegment target = view(read ? from : to);
        hand.say(target.mismatch(view(read ? to : from)));
      }
    }
  }

  private void send(End from, End to, int id, int bytes) throws InterruptedException {
    Span data = from.span(bytes);
    Span room = to.span(bytes + hand.oneOf(0, 7));
    switch (bytes > 1 ? hand.below(12) : -1) {
      case 0 -> room = to.span(bytes - 1);
      case 1 -> room = new Span(to.memory + BYTES - 1, bytes, to.region.localKey());
      case 2 -> data = new Span(from.memory + BYTES - 1, bytes, from.region.localKey());
      default -> {}
    }
    if (hand.oneIn(3)) {
      verbs.postSend(from.pair, id, data);
      hand.platform.tasks().sleep(QUIET_PAUSES * PAUSE_NANOS);
      verbs.postReceive(to.pair, id, room);
    } else {
      verbs.postReceive(to.pair, id, room);
      verbs.postSend(from.pair, id, data);
    }
  }

  /** Says the completions, and whether there was just one and it succeeded. */
  private boolean say(List<Completion> completions, Kind kind) {
    completions.forEach(each -> hand.say(each.id() + ":" + kind.describe(each)));
    hand.say("|");
    return completions.size() == 1 && completions.getFirst().status() == Completion.SUCCESS;
  }

  /** Waits so long for a first completion, and then until no more come. */
  private List<Completion> completions(End end, long patience) throws InterruptedException {
    List<Completion> all = new ArrayList<>();
    long start = hand.platform.tasks().nanoTime();
    for (int quiet = 0; quiet < QUIET_PAUSES; quiet++) {
      boolean waiting = all.isEmpty() && hand.platform.tasks().nanoTime() - start < patience;
      quiet = all.addAll(verbs.poll(end.queue)) || waiting ? 0 : quiet;
      hand.platform.tasks().sleep(waiting ? QUIET_PAUSES * PAUSE_NANOS : PAUSE_NANOS);
    }
    return all;
  }

  private End newEnd(boolean readable) {
    long memory = map();
    MemoryRegion region = verbs.register(domain, memory, BYTES, readable);
    releases.push(() -> verbs.deregister(region));
    long queue = verbs.createCompletionQueue(context, 256 * DEPTH);
    releases.push(() -> verbs.destroyCompletionQueue(queue));
    QueuePair pair = verbs.createQueuePair(domain, queue, DEPTH);
    releases.push(() -> verbs.destroyQueuePair(pair));
    return new End(pair, queue, memory, region);
  }

  private void connect(End end, End peer, boolean allowsReads) {
    verbs.toInit(end.pair, 1, allowsReads);
    verbs.toReadyToReceive(end.pair, routeTo(peer.pair));
    verbs.toReadyToSend(end.pair, TIMEOUT_268_MILLISECONDS, 2);
  }

  /** By the port's IPv4 address, if it has one. */
  private Verbs.Route routeTo(QueuePair peer) {
    Verbs.Port port = verbs.port(context, 1);
    List<Verbs.GidEntry> gids = verbs.gids(context, 1);
    Optional<Verbs.GidEntry> ipv4 =
        gids.stream().filter(each -> each.gid().high() == 0).findFirst();
    Verbs.GidEntry own = ipv4.orElse(gids.getFirst());
    return new Verbs.Route(1, own.index(), port.lid(), own.gid(), peer.number(), port.mtu(), 0, 0);
  }

  private long map() {
    long memory = hand.platform.memory().mapAnonymous(BYTES);
    releases.push(() -> hand.platform.memory().unmap(memory, BYTES));
    return memory;
  }

  private MemorySegment view(End end) {
    return hand.platform.memory().view(end.memory, BYTES);
  }
}
