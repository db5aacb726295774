package dev.muster.core.rank;

import dev.muster.Options;
import dev.muster.core.bootstrap.JoinDeadline;
import dev.muster.core.bootstrap.NodeBootstrap;
import dev.muster.core.bootstrap.TreeBootstrap;
import dev.muster.core.context.Context;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.NodeRanks;
import dev.muster.core.control.ControlLoop;
import dev.muster.core.plan.RankTable;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WaitStrategy;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Directory;
import dev.muster.core.wire.Listener;
import dev.muster.core.wire.Poller;
import dev.muster.core.wire.Secret;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/** What a rank's control task does until the rank closes: it meets the others, and then serves. */
final class ControlTask {
  private final JoinContext context;
  private final Poller poller;
  private final ControlLoop loop;

  /** Owns the channels and names, which go first. */
  final Owner sockets;

  /** Owns the rank's mark in the control block. */
  final Owner attachment = new Owner();

  private final Owner foundation;
  private final Owner.Part rankLock;
  private final Guard guard;
  private Optional<Listener> listener = Optional.empty();
  private volatile Optional<Directory> directory = Optional.empty();
  private volatile Optional<Context> attached = Optional.empty();
  private boolean bootstrapEnded;

  /** {@code foundation} gets the control block. */
  ControlTask(
      JoinContext context, Poller poller, ControlLoop loop, Owner sockets, Owner foundation) {
    this.context = context;
    this.poller = poller;
    this.loop = loop;
    this.sockets = sockets;
    this.foundation = foundation;
    this.rankLock = sockets.part();
    this.guard = new Guard(context.platform().tasks());
  }

  /** Where the ranks are, if they have met at a root. */
  Optional<Directory> directory() {
    return directory;
  }

  /** The context, once the rank may have its peers' memory open. */
  Optional<Context> attached() {
    return attached;
  }

  /** Meets the other ranks: across hosts in the tree, and then those of its node. */
  void meet(JoinRequest request, JoinDeadline deadline) {
    Secret secret = new Secret(request.id());
    if (request.root().isPresent()) {
      Optional<TreeBootstrap.Tree> tree =
          new TreeBootstrap(
                  context,
                  poller,
                  secret,
                  deadline,
                  request.root().get(),
                  request.rootSocket(),
                  sockets)
              .join();
      if (tree.isEmpty()) {
        return;
      }
      directory = Optional.of(tree.get().directory());
      listener = Optional.of(tree.get().listener());
      loop.addTree(
          tree.get().directory(), tree.get().parent(), tree.get().children(), tree.get().early());
    }
    RankTable table =
        directory.map(Directory::table).orElseGet(() -> RankTable.ofOneNode(context.size()));
    new NodeBootstrap(
            context,
            NodeRanks.of(table, context.rank()),
            poller,
            secret,
            deadline,
            directory.isPresent())
        .meet(rankLock.owner(), sockets, foundation)
        .ifPresent(connected -> attach(table, connected, deadline));
  }

  void attach(RankTable table, NodeBootstrap.Connected connected, JoinDeadline deadline) {
    NodeRanks node = NodeRanks.of(table, context.rank());
    Context met = new Context(context, table, node, connected.block());
    met.block()
        .attach(
            node.localRank(),
            WaitStrategy.upTo(context.platform().tasks(), context.settings().timeout()),
            attachment);
    attached = Optional.of(met);
    context
        .failure()
        .onFailure(
            () -> context.platform().words().store(met.block().alarm(node.localRank()), 1),
            attachment);
    Map<Integer, Channel> peers = new TreeMap<>();
    connected.peers().forEach((local, channel) -> peers.put(node.rankOf(local), channel));
    loop.addNode(met, peers, node.rankOf(connected.server()), deadline.whole());
  }

  void run(Consumer<ControlTask> bootstrap) {
    try {
      bootstrap.accept(this);
    } catch (RuntimeException | VirtualMachineError | LinkageError e) {
      var _ = context.failure().fail(e);
    }
    guard.change(() -> bootstrapEnded = true);
    // A failed rank's place is free at once, for a replacement.
    context.failure().onFailure(() -> loop.submit(rankLock::close), sockets);
    loop.run(listener);
  }

  void awaitBootstrap() throws InterruptedException {
    var _ =
        guard.await(
            () -> bootstrapEnded, Deadline.after(context.platform().tasks(), Options.MAX_TIMEOUT));
  }
}
