package dev.muster.core.bootstrap;

import dev.muster.Failure;
import dev.muster.core.bootstrap.NodeBootstrap.Outcome;
import dev.muster.core.bootstrap.NodeBootstrap.Unconnected;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.NodeRanks;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Owner;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Listener;
import dev.muster.core.wire.Message;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The first rank of a node to come: it checks each claim, and waits until all have come or have
 * been told.
 */
final class NodeServer {
  /** Most jobs are complete by then, and spared the look for a later generation. */
  private static final Duration DOUBT = Duration.ofMillis(200);

  private final NodeBootstrap bootstrap;
  private final JoinContext context;

  private final NodeRanks node;
  private final Owner.Part listening;
  private final Owner sockets;
  private final Owner memory;
  private final Listener listener;
  private final NavigableMap<Integer, Channel> clients = new TreeMap<>();
  private final BitSet expected = new BitSet();

  private boolean leaving;

  NodeServer(
      NodeBootstrap bootstrap, int socket, Owner.Part listening, Owner sockets, Owner memory) {
    this.bootstrap = bootstrap;
    this.context = bootstrap.context;

    this.node = bootstrap.node;
    this.listening = listening;
    this.sockets = sockets;
    this.memory = memory;
    this.listener =
        new Listener(context, bootstrap.poller, bootstrap.secret, socket, node.localRank());
    expected.set(0, node.size());
    expected.set(node.localRank(), bootstrap.isDuplicate());
  }

  Outcome run() {
    try {
      gather();
      stopListening();
      if (!context.failure().hasFailed()) {
        return new SocketPairs(bootstrap, clients).handOut(sockets, memory);
      }
      dismissClients(leavesEarly());
      return Unconnected.OVER;
    } catch (RuntimeException e) {
      var _ = context.failure().fail(e);

      listening.close();
      listener.drop();
      if (clients.isEmpty()) {
        throw e;
      }
      dismissClients(!expected.isEmpty());
      return Unconnected.OVER;
    }
  }

  private void gather() {
    Deadline doubt = context.after(DOUBT);
    while (!expected.isEmpty() && !leaving && !context.failure().isCancelled()) {
      if (context.failure().hasFailed()) {
        dismissClients(leavesEarly());
        context.failure().origin().orElseThrow().failure().culprit().stream()
            .map(node::localRankOf)
            .filter(index -> index >= 0)
            .forEach(expected::clear);
        if (expected.isEmpty()) {
          return;
        }
      }
      Deadline deadline = bootstrap.deadline.current();
      bootstrap.deadline.warnIfLate(() -> node.ranksOf(expected));
      listen(doubt != null ? deadline.orSooner(doubt) : deadline);
      if (doubt != null && doubt.hasPassed()) {
        doubt = null;
        if (bootstrap.isSuperseded()) {
          leaveWith(JoinFailures.stale(context.settings().generation()));
        }
      }
      if (deadline.hasPassed()) {
        expire();
      }
    }
  }

  private void listen(Deadline until) {
    listener.listen(clients.values(), until, this::admit);
    clients.forEach(this::hearClient);
  }

  private void admit(Message.Claim claim, Channel channel) {
    ClaimCheck check = new ClaimCheck(context, bootstrap.poller, node.localRank(), node.size());
    if (check.turnsAway(claim, channel, this::leaveWith)) {
      return;
    }
    check.check(claim, expected::get);
    // A rank's second claimant does not speak for the first.
    if (check.isInRange(claim)
        && !claim.news().equals(Optional.of(JoinFailures.duplicate(claim.rank())))) {
      expected.clear(claim.rank());
    }
    if (context.failure().hasFailed()) {
      bootstrap.poller.dismiss(
          List.of(channel),
          new Message.Failed(context.failure().origin().orElseThrow(), leavesEarly()));
    } else {
      clients.put(claim.rank(), channel);
    }
  }

  private void hearClient(int rank, Channel channel) {
    for (Message message = channel.next(); message != null; message = channel.next()) {
      if (message instanceof Message.Failed failed) {
        context.failure().fail(failed.origin());
      } else if (message instanceof Message.Expired) {
        expire();
      }
    }
    if (channel.hasEnded()) {
      context.failure().fail(JoinFailures.death(node.rankOf(rank)));
    }
  }

  private void expire() {
    if (!expected.isEmpty()) {
      leaveWith(JoinFailures.missing(node.ranksOf(expected), context.settings().timeout()));
    }
  }

  private void leaveWith(Failure failure) {
    context.failure().fail(failure);
    leaving = true;
  }

  /** A cancelled server does not stay to tell latecomers, so its clients must. */
  private boolean leavesEarly() {
    return context.failure().isCancelled() && !expected.isEmpty();
  }

  private void stopListening() {
    listening.close();
    if (leavesEarly()) {
      // Trying again, they would wait for this rank in vain.
      listener.drop();
    } else {
      listener.turnAway();
    }
  }

  private void dismissClients(boolean passOn) {
    bootstrap.poller.dismiss(
        clients.values(), new Message.Failed(context.failure().origin().orElseThrow(), passOn));
    clients.clear();
  }
}
