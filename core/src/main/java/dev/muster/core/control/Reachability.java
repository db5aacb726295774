package dev.muster.core.control;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Origin;
import dev.muster.core.plan.RankTable;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Phrases;
import dev.muster.core.wire.Message;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Notices a lost host and a broken connection, and decides whom they blame.
 *
 * <p>A stopped process's kernel still acknowledges TCP, and a lost host's does not. So heartbeats
 * need no answer, and no pause of a peer ends the job here.
 */
final class Reachability {
  private static final Duration LONGEST_SILENCE = Duration.ofSeconds(25);
  private static final Duration LONGEST_INTERVAL = Duration.ofSeconds(1);
  private static final int BEATS_PER_SILENCE = 8;
  private static final Duration NEWS_TIME = JoinContext.ANSWER_TIME.multipliedBy(2);

  /** What to conclude about a peer, unless better news comes first. */
  private record Suspicion(Deadline due, Origin verdict) {}

  private final JoinContext context;
  private final RankTable table;
  private final PeerConnections connections;
  private final Departures departures;
  private final Duration silence;
  private final Duration interval;
  private final Map<Integer, Suspicion> suspicions = new TreeMap<>();

  /**
   * Those of data connections, which count even once the peer has closed, if it is still awaited.
   */
  private final Map<Integer, Suspicion> breaks = new TreeMap<>();

  private final Set<Message.Unreachable> relayed = new HashSet<>();

  /** Since when each outbound connection has had bytes that were not acknowledged. */
  private final Map<Integer, Long> unacknowledged = new HashMap<>();

  private Deadline nextBeat;

  Reachability(
      JoinContext context, RankTable table, PeerConnections connections, Departures departures) {
    this.context = context;
    this.table = table;
    this.connections = connections;
    this.departures = departures;
    this.silence =
        Collections.min(List.of(context.settings().timeout().dividedBy(2), LONGEST_SILENCE));
    this.interval =
        Collections.min(List.of(silence.dividedBy(BEATS_PER_SILENCE), LONGEST_INTERVAL));
    this.nextBeat = context.after(Duration.ZERO);
  }

  void tick(WaitChain chain) {
    if (nextBeat.hasPassed()) {
      nextBeat = context.after(interval);
      for (int peer : connections.peers()) {
        if (!table.shareNode(context.rank(), peer) && !departures.hasEnded(peer)) {
          beat(peer);
        }
      }
    }
    suspicions.keySet().removeIf(departures::hasEnded);
    for (Suspicion suspicion : suspicions.values()) {
      if (suspicion.due().hasPassed()) {
        context.failure().fail(suspicion.verdict());
      }
    }
    breaks.forEach(
        (peer, suspicion) -> {
          if (suspicion.due().hasPassed()
              && (!departures.hasEnded(peer) || chain.hasWaitedFor(peer, NEWS_TIME))) {
            context.failure().fail(suspicion.verdict());
          }
        });
  }

  /** A connection to a peer was refused or has ended. If the peer has died, that will show. */
  void lost(int peer) {
    Failure gone =
        Failures.by(
            peer,
            Result.REMOTE_ERROR,
            context.failure().step(),
            "rank "
                + peer
                + " has closed its communicator or died, or refuses rank "
                + context.rank(),
            "See that rank's output. Every host must be able to reach any TCP port of every other.");
    suspect(peer, Origin.of(gone));
  }

  /** A connection between two live ranks has broken, unless the peer turns out to have gone. */
  void broken(int peer, String how, Optional<Failure> ownFault) {
    Origin verdict =
        ownFault.isPresent()
            ? new Origin(ownFault.get(), Origin.Loss.RANK)
            : cut(context.rank(), peer, Result.REMOTE_ERROR, how);
    // A rank that knows the fault to be its own speaks before either end blames the path.
    Duration wait = ownFault.isPresent() ? NEWS_TIME.multipliedBy(3).dividedBy(4) : NEWS_TIME;
    breaks.merge(
        peer,
        new Suspicion(context.after(wait), verdict),
        (first, next) -> next.due().remainingNanos() < first.due().remainingNanos() ? next : first);
  }

  /** A connection that only the peer writes to was reset, which its death would not have done. */
  void reset(int peer) {
    context
        .failure()
        .fail(cut(context.rank(), peer, Result.REMOTE_ERROR, "a connection was reset"));
  }

  /** If this rank's node is the one that cannot be reached, only one path between hosts is cut. */
  void hear(Message.Unreachable news) {
    if (table.shareNode(context.rank(), news.to())) {
      context.failure().fail(cut(news.from(), news.to(), Result.TIMEOUT, noAnswer()));
    } else if (relayed.add(news)) {
      Set<Integer> others = connections.peers();
      others.removeIf(departures::hasEnded);
      connections.sendToAll(others, news);
    }
  }

  private void beat(int peer) {
    Optional<PeerConnection> connection = connections.to(peer).filter(to -> !to.channel.hasEnded());
    long now = context.clock().getAsLong();
    long sinceAnswer = connection.map(to -> to.channel.unacknowledgedNanos()).orElse(0L);
    if (sinceAnswer == 0) {
      unacknowledged.remove(peer);
    } else {
      // The kernel's clock runs on while this process is stopped, so it only bounds the silence.
      long since = unacknowledged.computeIfAbsent(peer, _ -> now);
      if (Math.min(sinceAnswer, now - since + interval.toNanos()) >= silence.toNanos()) {
        unreachable(peer);
      }
    }
    connections.send(peer, new Message.Heartbeat());
  }

  /** Every witness names the same rank of a lost host. */
  private void unreachable(int peer) {
    int leader = table.leaderOf(peer);
    hear(new Message.Unreachable(table.leaderOf(context.rank()), leader));
    Failure lost =
        Failures.by(
            leader,
            Result.TIMEOUT,
            context.failure().step(),
            "the host of rank " + leader + " cannot be reached (" + noAnswer() + ")",
            "That host, or the network to it, is down.");
    suspect(peer, new Origin(lost, Origin.Loss.NODE));
  }

  /** Both ends of a cut name the same one: the smaller node, or else the later. */
  private Origin cut(int one, int other, Result code, String how) {
    int low = Math.min(table.leaderOf(one), table.leaderOf(other));
    int high = Math.max(table.leaderOf(one), table.leaderOf(other));
    boolean dropsLow = table.sizeOf(table.nodeOf(low)) < table.sizeOf(table.nodeOf(high));
    int dropped = dropsLow ? low : high;
    return new Origin(
        Failures.by(
            dropped,
            code,
            context.failure().step(),
            "the host of rank "
                + dropped
                + " cannot be reached from that of rank "
                + (dropsLow ? high : low)
                + " ("
                + how
                + ")",
            "Check the network and firewalls between them; NCCL_SOCKET_IFNAME picks the interface."),
        Origin.Loss.NODE);
  }

  private String noAnswer() {
    return "TCP was not acknowledged for " + Phrases.of(silence);
  }

  private void suspect(int peer, Origin verdict) {
    suspicions.putIfAbsent(peer, new Suspicion(context.after(JoinContext.ANSWER_TIME), verdict));
  }
}
