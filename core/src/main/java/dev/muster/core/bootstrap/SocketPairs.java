package dev.muster.core.bootstrap;

import dev.muster.core.context.ControlBlock;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.NodeRanks;
import dev.muster.core.memory.Segments;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Owner;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Poller;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;

/** The server's last duty: it hands each pair of clients a socket, and all the control block. */
final class SocketPairs {
  private final JoinContext context;
  private final NodeRanks node;
  private final Platform platform;
  private final Poller poller;
  private final NavigableMap<Integer, Channel> clients;
  private final Deadline deadline;

  SocketPairs(NodeBootstrap bootstrap, NavigableMap<Integer, Channel> clients) {
    this.context = bootstrap.context;
    this.node = bootstrap.node;
    this.platform = context.platform();
    this.poller = bootstrap.poller;
    this.clients = clients;
    this.deadline = bootstrap.deadline.current().plus(JoinContext.ANSWER_TIME);
  }

  /** A client that has died is served all the same: its peers then see its sockets close. */
  NodeBootstrap.Connected handOut(Owner sockets, Owner memory) {
    clients.values().forEach(channel -> sockets.push(channel::close));
    // A message that is still queued when this fails must not outlive its descriptor.
    Owner.Part lent = sockets.part();
    long bytes = ControlBlock.bytes(node.size());
    int segment = Segments.create(platform, bytes, lent.owner());
    ControlBlock block =
        new ControlBlock(platform, Segments.map(platform, segment, bytes, memory), node.size())
            .create();
    for (int first : clients.keySet()) {
      for (int second : clients.tailMap(first, false).keySet()) {
        introduce(first, second, lent.owner().part());
      }
    }
    for (int client : clients.keySet()) {
      hand(client, new Message.Go(segment));
    }
    lent.close();
    return new NodeBootstrap.Connected(clients, block, node.localRank());
  }

  private void introduce(int first, int second, Owner.Part ends) {
    Sockets.Pair pair = platform.sockets().createPair();
    ends.owner().push(() -> platform.descriptors().close(pair.first()));
    ends.owner().push(() -> platform.descriptors().close(pair.second()));
    hand(first, new Message.Peer(second, pair.first()));
    hand(second, new Message.Peer(first, pair.second()));
    ends.close();
  }

  private void hand(int client, Message message) {
    Channel channel = Objects.requireNonNull(clients.get(client));
    channel.send(message);
    while (channel.hasUnsent()) {
      if (deadline.hasPassed()) {
        context.failure().fail(JoinFailures.silence(context, node.rankOf(client)));
      }
      context.failure().throwIfFailed();
      poller.exchange(List.of(channel), deadline.remainingNanos());
    }
  }
}
