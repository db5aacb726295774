package dev.muster.core.control;

import dev.muster.Failure;
import dev.muster.core.context.Context;
import dev.muster.core.context.FailureState;
import dev.muster.core.context.JoinContext;
import dev.muster.core.diagnosis.Status;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.SharedList;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Directory;
import dev.muster.core.wire.Listener;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Poller;
import dev.muster.core.wire.Secret;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * All that a rank's control task does once it knows where the others are: it carries values and
 * notes, watches for deaths and stalls, and passes on the first failure.
 *
 * <p>A rank says its last words on every connection before it closes one. So a connection that ends
 * without a word names its own rank.
 */
public final class ControlLoop implements Poller.Agent {
  private final JoinContext join;
  private final FailureState failure;
  private final Poller poller;
  private final Activity activity;
  private final Waits waits;
  private final PeerConnections connections;
  private final Departures departures;
  private final WaitChain chain;

  private final SharedList<Runnable> submitted = new SharedList<>();
  private final Map<Message.Topic, BiConsumer<Integer, byte[]>> readers =
      new EnumMap<>(Message.Topic.class);
  private final List<Runnable> unread = new ArrayList<>();
  private final List<Runnable> tickers = new ArrayList<>();
  private final Set<PeerConnection> told = new HashSet<>();
  private Optional<Reachability> reachability = Optional.empty();
  private volatile Optional<TreeGather> tree = Optional.empty();
  private volatile @Nullable Joined joined;
  private BitSet watched = new BitSet();
  private int serverRank = -1;
  private long nextTick;
  private boolean stopping;

  /** The parts that exist once the ranks of the node have met. */
  private record Joined(Context context, NodeExchange exchange, Watchdog watchdog) {}

  /** {@code sockets} closes the connections. */
  public ControlLoop(
      JoinContext join,
      Poller poller,
      Activity activity,
      Waits waits,
      Secret secret,
      Owner sockets) {
    this.join = join;
    this.failure = join.failure();
    this.poller = poller;
    this.activity = activity;
    this.waits = waits;
    this.departures = new Departures(join, activity.history());
    this.connections =
        new PeerConnections(
            join, secret, sockets, peer -> reachability.ifPresent(r -> r.lost(peer)));
    this.chain = new WaitChain(join, connections, departures);
  }

  /**
   * Takes over the tree's connections, and serves them from now on.
   *
   * @param others those that ranks outside the tree have already made to this one
   */
  public void addTree(
      Directory directory,
      Optional<Map.Entry<Integer, Channel>> parent,
      Map<Integer, Channel> children,
      Map<Integer, Channel> others) {
    others.forEach((rank, channel) -> connections.add(rank, PeerConnection.Kind.INBOUND, channel));
    connections.dialBy(directory);
    parent.ifPresent(
        up -> connections.add(up.getKey(), PeerConnection.Kind.OUTBOUND, up.getValue()));
    children.forEach(
        (rank, channel) -> connections.add(rank, PeerConnection.Kind.INBOUND, channel));
    OptionalInt above = parent.map(up -> OptionalInt.of(up.getKey())).orElse(OptionalInt.empty());
    tree = Optional.of(new TreeGather(join, connections, above, List.copyOf(children.keySet())));
    reachability = Optional.of(new Reachability(join, directory.table(), connections, departures));
    poller.serve(this);
  }

  /**
   * Takes over the sockets to the node's ranks, which completes the bootstrap.
   *
   * @param server who handed them out
   */
  public void addNode(
      Context context, Map<Integer, Channel> peers, int server, Deadline joinDeadline) {
    serverRank = server;
    peers.forEach(
        (rank, channel) ->
            connections.add(
                rank, PeerConnection.Kind.LOCAL, channel.allowFrames(Channel.MAX_TREE_FRAME)));
    Joined parts =
        new Joined(
            context,
            new NodeExchange(context, activity.history(), waits, this, server),
            new Watchdog(context, activity, chain, joinDeadline));
    failure.guard().change(() -> joined = parts);
  }

  /** Serves until {@link #stop}, and leaves every peer told why. */
  public void run(Optional<Listener> listener) {
    poller.serve(this);
    doWork();
    while (!stopping) {
      try {
        if (listener.isPresent()) {
          listener.get().listen(List.of(), join.after(JoinContext.TICK), this::accept);
        } else {
          poller.pause(Long.MAX_VALUE);
        }
      } catch (RuntimeException | VirtualMachineError | LinkageError e) {
        var _ = failure.fail(e);
        Interrupts.sleep(join.platform().tasks(), JoinContext.TICK.toNanos());
        doWork();
      }
    }
    sayLastWords();
    Optional.ofNullable(joined).ifPresent(parts -> parts.watchdog().stop());
    poller.flush(
        connections.channels(), Deadline.after(join.platform().tasks(), JoinContext.ANSWER_TIME));
  }

  @Override
  public Collection<Channel> channels() {
    return connections.channels();
  }

  @Override
  public long idleNanos() {
    return Math.max(0, nextTick - join.clock().getAsLong());
  }

  @Override
  public void doWork() {
    try {
      connections.all().forEach(this::read);
      for (Runnable work = submitted.poll(); work != null; work = submitted.poll()) {
        work.run();
      }
      if (!failure.hasFailed()) {
        tree.ifPresent(TreeGather::doWork);
      }
      long now = join.clock().getAsLong();
      if (now >= nextTick) {
        nextTick =
            now + Math.min(JoinContext.TICK.toNanos(), join.settings().timeout().toNanos() / 8);
        tick(now);
      }
    } catch (RuntimeException | VirtualMachineError | LinkageError e) {
      var _ = failure.fail(e);
    }
    if (failure.hasFailed()) {
      sayLastWords();
    }
  }

  // The methods from here to the private ones are for the rank's other threads.

  /** Has the control task do something that does not wait. */
  public void submit(Runnable work) {
    submitted.add(work);
    poller.wake();
  }

  /** Has {@link #run} return. */
  public void stop() {
    submit(() -> stopping = true);
  }

  public Optional<Context> context() {
    return Optional.ofNullable(joined).map(Joined::context);
  }

  public NodeExchange exchange() {
    return Objects.requireNonNull(joined).exchange();
  }

  public Watchdog watchdog() {
    return Objects.requireNonNull(joined).watchdog();
  }

  public Departures departures() {
    return departures;
  }

  /** Waits for a value from every rank. The arrays may be shared. */
  public Supplier<List<byte[]>> gather(String purpose, byte[] value) {
    if (context().orElseThrow().table().nodes() > 1) {
      return tree.orElseThrow()
          .gather(this, waits, activity.history().collectives(), purpose, value);
    }
    exchange().post(purpose, value);
    List<byte[]> values = exchange().collect();
    return () -> values;
  }

  /** Has the robust mutexes of these local ranks watched: those that can die without this one. */
  public void watch(BitSet localRanks) {
    submit(() -> watched = localRanks);
  }

  /** Has something run on the control task at every tick, also after a failure. */
  public void onTick(Runnable ticker) {
    submit(() -> tickers.add(ticker));
  }

  /** Has the notes on a topic read on the control task, those that have come already too. */
  public void onNote(Message.Topic topic, BiConsumer<Integer, byte[]> reader) {
    submit(
        () -> {
          readers.put(topic, reader);
          List<Runnable> waiting = List.copyOf(unread);
          unread.clear();
          waiting.forEach(Runnable::run);
        });
  }

  public void send(int peer, Message.Topic topic, byte[] bytes) {
    submit(() -> sendToAll(List.of(peer), new Message.Note(topic, bytes)));
  }

  /**
   * Reports a broken data connection. That is usually the effect of a failure or of a peer's
   * closing, so it counts only if no such news follows.
   *
   * @param ownFault the failure, if the error is this rank's own and not the network's
   */
  public void connectionBroke(int peer, String how, Optional<Failure> ownFault) {
    submit(() -> reachability.ifPresent(r -> r.broken(peer, how, ownFault)));
  }

  void sendToAll(List<Integer> peers, Message message) {
    if (!failure.hasFailed()) {
      connections.sendToAll(
          peers.stream().filter(peer -> !departures.hasEnded(peer)).toList(), message);
    }
  }

  private void accept(Message.Claim claim, Channel channel) {
    boolean belongs =
        claim.generation() == join.settings().generation()
            && claim.rank() >= 0
            && claim.rank() < join.size();
    if (belongs) {
      PeerConnection connection =
          connections.add(claim.rank(), PeerConnection.Kind.INBOUND, channel);
      connection.heard = true;
      doWork();
    } else {
      channel.close();
    }
  }

  private void tick(long now) {
    Joined parts = joined;
    for (int local = watched.nextSetBit(0);
        parts != null && local >= 0;
        local = watched.nextSetBit(local + 1)) {
      int rank = parts.context().node().rankOf(local);
      if (!departures.hasEnded(rank) && parts.context().block().hasDied(local)) {
        // It may have said goodbye, or named another, just before.
        connections.to(rank).ifPresent(this::readToTheEnd);
        departures.noteDeath(rank);
      }
    }
    tickers.forEach(Runnable::run);
    if (!failure.hasFailed()) {
      departures.check();
      reachability.ifPresent(r -> r.tick(chain));
    }
    if (parts != null && failure.hasFailed()) {
      parts.watchdog().stop();
    } else if (parts != null) {
      parts.watchdog().tick(now);
    }
  }

  private void readToTheEnd(PeerConnection connection) {
    do {
      connection.channel.receiveAll();
      read(connection);
    } while (connection.channel.takeActivity());
  }

  private void read(PeerConnection connection) {
    int peer = connection.peer;
    for (Message message = connection.next(join);
        message != null;
        message = connection.next(join)) {
      switch (message) {
        case Message.Failed failed -> {
          departures.noteFailed(peer);
          failure.fail(failed.origin());
        }
        case Message.Leaving leaving -> {
          departures.noteClosed(peer, leaving);
          departures.check();
        }
        case Message.Value value when value.inTree() -> tree.ifPresent(t -> t.receive(peer, value));
        case Message.Value value -> exchange().deliver(peer, value);
        case Message.Note note -> deliver(peer, note);
        case Message.Query query -> answer(peer, query);
        case Message.Answer answer ->
            chain.answered(peer, answer.chain(), join.clock().getAsLong());
        case Message.Unreachable news when !failure.hasFailed() ->
            reachability.ifPresent(r -> r.hear(news));
        // Heartbeats need no answer, and the last words of a bootstrap can arrive late.
        default -> {}
      }
    }
    if (connection.channel.hasEnded()) {
      connections.remove(connection);
      told.remove(connection);
      if (!departures.hasEnded(peer)) {
        ended(connection);
      }
    }
  }

  private void deliver(int peer, Message.Note note) {
    BiConsumer<Integer, byte[]> reader = readers.get(note.topic());
    if (reader == null) {
      unread.add(() -> deliver(peer, note));
    } else {
      reader.accept(peer, note.bytes());
    }
  }

  private void answer(int peer, Message.Query query) {
    Joined parts = joined;
    long now = join.clock().getAsLong();
    if (failure.hasFailed()) {
      return;
    }
    if (parts == null) {
      chain.asked(peer, List.of(chain.statusOf(join.rank(), Status.State.JOINING)), now);
    } else {
      parts.watchdog().asked(peer, query.position(), now);
    }
  }

  private void ended(PeerConnection connection) {
    int peer = connection.peer;
    boolean inGoodOrder = !connection.channel.wasReset();
    if (connection.kind == PeerConnection.Kind.LOCAL) {
      // A client that left before it was wired could tell only the server why, which passes it on.
      if (connection.heard
          || peer == serverRank
          || serverRank == join.rank()
          || departures.hasEnded(serverRank)) {
        departures.noteDeath(peer);
      }
    } else if (connections
        .to(peer)
        .filter(to -> to.kind == PeerConnection.Kind.LOCAL)
        .isPresent()) {
      // The Unix socket will tell.
      return;
    } else if (connection.kind == PeerConnection.Kind.INBOUND && inGoodOrder) {
      departures.noteDeath(peer);
    } else if (connection.kind == PeerConnection.Kind.INBOUND && connection.heard) {
      reachability.ifPresent(r -> r.reset(peer));
    } else {
      reachability.ifPresent(r -> r.lost(peer));
    }
  }

  /** Tells each peer, once on each connection, of the failure or else that this rank is closing. */
  private void sayLastWords() {
    Deadline deadline = null;
    for (PeerConnection connection : connections.all()) {
      if (connection.isProved() && told.add(connection)) {
        deadline =
            deadline != null
                ? deadline
                : Deadline.after(join.platform().tasks(), JoinContext.ANSWER_TIME);
        // Where sending is slow to fail, the last would hear of nothing long after the first.
        if (!deadline.hasPassed() && !departures.hasEnded(connection.peer)) {
          connection.channel.trySend(lastWords(connection.peer));
        }
      }
    }
  }

  private Message lastWords(int peer) {
    History history = activity.history();
    String reason = join.identity().family().failure().map(Failure::summary).orElse("");
    return failure
        .origin()
        .<Message>map(origin -> new Message.Failed(origin, false))
        .orElseGet(() -> history.leaving(peer, reason));
  }
}
