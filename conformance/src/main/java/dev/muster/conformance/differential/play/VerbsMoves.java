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
          new Action("query a card", 1, env -> with(env, VerbsMoves::query)),
          new Action("register memory with a card", 1, env -> with(env, VerbsMoves::register)),
          new Action("release out of turn", 1, env -> with(env, VerbsMoves::releaseOutOfTurn)),
          new Action("modify out of turn", 2, env -> with(env, VerbsMoves::modifyOutOfTurn)),
          new Action("fill a queue", 1, env -> with(env, VerbsMoves::fillQueue)),
          new Action("exchange", 6, env -> with(env, VerbsMoves::exchange)));

  /** These need a GPU too. */
  static final List<Action> WITH_A_GPU =
      List.of(new Action("register a dma-buf", 1, env -> with(env, VerbsMoves::registerDmaBuf)));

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

  private final MoveEnvironment env;
  private final Verbs verbs;
  private final Deque<Runnable> releases = new ArrayDeque<>();
  private long context;
  private long domain;

  private VerbsMoves(MoveEnvironment env) {
    this.env = env;
    this.verbs = env.platform.verbs();
  }

  private static void with(MoveEnvironment env, Script script) throws InterruptedException {
    VerbsMoves moves = new VerbsMoves(env);
    try {
      moves.open();
      script.play(moves);
    } finally {
      moves.releases.forEach(env::attempt);
    }
  }

  private void open() {
    context = verbs.open(verbs.devices().getFirst());
    releases.push(() -> verbs.close(context));
    domain = verbs.createDomain(context);
    releases.push(() -> verbs.destroyDomain(domain));
  }

  private void query() {
    env.attempt(() -> verbs.close(verbs.open("no_such_card")));
    int port = env.oneOf(1, 1, 0, verbs.ports(context) + 1);
    env.attempt(() -> env.say(verbs.port(context, port).active()));
    env.attempt(() -> env.say(verbs.gids(context, port).getFirst().index()));
    env.attempt(
        () ->
            verbs.destroyCompletionQueue(
                verbs.createCompletionQueue(context, env.oneOf(1, 0, 1 << 30))));
  }

  private void register() {
    long memory = map();
    long address = env.oneIn(4) ? 4096 : memory + env.oneOf(0, 1, 4096);
    verbs.deregister(verbs.register(domain, address, env.oneOf(1, 100, 8192), env.oneIn(2)));
  }

  private void registerDmaBuf() {
    DeviceMemory memory = env.platform.deviceMemory();
    long address = memory.allocate(2 << 20);
    releases.push(() -> memory.free(address));
    int descriptor = memory.exportDmaBuf(address + env.oneOf(0, 0, 1), BYTES);
    releases.push(() -> env.platform.descriptors().close(descriptor));
    verbs.deregister(verbs.registerDmaBuf(domain, address, BYTES, env.oneOf(0, BYTES), descriptor));
  }

  private void releaseOutOfTurn() {
    End end = newEnd(false);
    env.attempt(() -> verbs.destroyCompletionQueue(end.queue));
    env.attempt(() -> verbs.destroyDomain(domain));
    env.attempt(() -> verbs.createQueuePair(domain, end.queue, 1 << 30));
  }

  private void modifyOutOfTurn() {
    QueuePair pair = newEnd(false).pair;
    for (int i = 0; i < 5; i++) {
      int port = env.oneOf(1, 1, 1, 9);
      Runnable modify =
          switch (env.below(3)) {
            case 0 -> () -> verbs.toInit(pair, port, false);
            case 1 -> () -> verbs.toReadyToReceive(pair, routeTo(pair));
            default -> () -> verbs.toReadyToSend(pair, TIMEOUT_268_MILLISECONDS, 7);
          };
      env.say(env.attempt(modify));
    }
  }

  /** Drivers round a queue's size up, so only whether it has an end can be compared. */
  private void fillQueue() {
    End end = newEnd(false);
    End peer = newEnd(false);
    connect(end, peer, true);
    connect(peer, end, true);
    Runnable post =
        switch (env.below(3)) {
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
    End to = newEnd(!env.oneIn(4));
    connect(from, to, false);
    if (!env.oneIn(10)) {
      connect(to, from, !env.oneIn(4));
    } else {
      verbs.toInit(to.pair, 1, true);
    }
    for (int id = 1; id <= 4; id++) {
      int bytes = env.oneOf(0, 1, 1024, 5000, BYTES / 2);
      view(from).fill((byte) id);
      view(to).fill((byte) -id);
      boolean read = env.oneIn(4);
      if (read) {
        int key = to.region.remoteKey() + (env.oneIn(6) ? 0x7000 : 0);
        verbs.postRead(from.pair, id, from.span(Math.max(1, bytes)), new Span(to.memory, 0, key));
      } else {
        send(from, to, id, bytes);
      }
      boolean sent = say(completions(from, PATIENCE_NANOS), read ? Kind.READ : Kind.SEND);
      boolean received = say(completions(to, 0), Kind.RECEIVE);
      if (sent && (read || received)) {
        MemorySegment target = view(read ? from : to);
        env.say(target.mismatch(view(read ? to : from)));
      }
    }
  }

  private void send(End from, End to, int id, int bytes) throws InterruptedException {
    Span data = from.span(bytes);
    Span room = to.span(bytes + env.oneOf(0, 7));
    switch (bytes > 1 ? env.below(12) : -1) {
      case 0 -> room = to.span(bytes - 1);
      case 1 -> room = new Span(to.memory + BYTES - 1, bytes, to.region.localKey());
      case 2 -> data = new Span(from.memory + BYTES - 1, bytes, from.region.localKey());
      default -> {}
    }
    if (env.oneIn(3)) {
      verbs.postSend(from.pair, id, data);
      env.platform.tasks().sleep(QUIET_PAUSES * PAUSE_NANOS);
      verbs.postReceive(to.pair, id, room);
    } else {
      verbs.postReceive(to.pair, id, room);
      verbs.postSend(from.pair, id, data);
    }
  }

  /** Says the completions, and whether there was just one and it succeeded. */
  private boolean say(List<Completion> completions, Kind kind) {
    completions.forEach(each -> env.say(each.id() + ":" + kind.describe(each)));
    env.say("|");
    return completions.size() == 1 && completions.getFirst().status() == Completion.SUCCESS;
  }

  /** Waits so long for a first completion, and then until no more come. */
  private List<Completion> completions(End end, long patience) throws InterruptedException {
    List<Completion> all = new ArrayList<>();
    long start = env.platform.tasks().nanoTime();
    for (int quiet = 0; quiet < QUIET_PAUSES; quiet++) {
      boolean waiting = all.isEmpty() && env.platform.tasks().nanoTime() - start < patience;
      quiet = all.addAll(verbs.poll(end.queue)) || waiting ? 0 : quiet;
      env.platform.tasks().sleep(waiting ? QUIET_PAUSES * PAUSE_NANOS : PAUSE_NANOS);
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
    long memory = env.platform.memory().mapAnonymous(BYTES);
    releases.push(() -> env.platform.memory().unmap(memory, BYTES));
    return memory;
  }

  private MemorySegment view(End end) {
    return env.platform.memory().view(end.memory, BYTES);
  }
}
