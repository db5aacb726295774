package dev.muster.core.control;

import dev.muster.core.context.Identity;
import dev.muster.core.context.JoinContext;
import dev.muster.core.diagnosis.Position;
import dev.muster.core.diagnosis.Status;
import dev.muster.core.wire.Message;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * Follows a wait from rank to rank. A rank that has been waiting asks the one that it waits for,
 * whose answer is its own status and what it has learnt in the same way. No rank is in the middle,
 * so this works whoever has closed, and costs the same at any size.
 */
final class WaitChain {
  private static final long FIRST_QUERY_NANOS = 50_000_000;
  private static final long LONGEST_INTERVAL_NANOS = 1_000_000_000;

  /** Of a longer chain, both ends are kept. */
  private static final int MAX_LENGTH = 64;

  private final JoinContext context;
  private final PeerConnections connections;
  private final Departures departures;
  private final long intervalNanos;

  /** Who has asked, and when. They hear at once when the end of the chain changes. */
  private final Map<Integer, Long> askers = new TreeMap<>();

  private int peer = Activity.NOBODY;
  private List<Status> rest = List.of();
  private long waitedNanos;
  private long answeredAt;
  private long askedAt;
  private long progressAt = -Status.NEVER;
  private long nextQuery;
  private boolean isAsking;
  private String lastEnd = "";

  WaitChain(JoinContext context, PeerConnections connections, Departures departures) {
    this.context = context;
    this.connections = connections;
    this.departures = departures;
    this.intervalNanos =
        Math.min(LONGEST_INTERVAL_NANOS, context.settings().timeout().toNanos() / 8);
  }

  /** Notes whom the rank has waited for, for this long, and asks that peer when it is time. */
  void follow(int awaited, long stalledNanos, long now, Supplier<Optional<Position>> position) {
    waitedNanos = stalledNanos;
    if (awaited != peer || stalledNanos == 0) {
      peer = awaited;
      rest = List.of();
      isAsking = false;
      nextQuery = now + Math.min(FIRST_QUERY_NANOS, intervalNanos);
    }
    if (peer >= 0 && now >= nextQuery && !isAsking && !departures.hasEnded(peer)) {
      isAsking = true;
      askedAt = now;
      nextQuery = now + Math.min(stalledNanos, intervalNanos);
      connections.send(peer, new Message.Query(position.get()));
    }
  }

  void asked(int asker, List<Status> chain, long now) {
    askers.put(asker, now);
    connections.send(asker, new Message.Answer(chain));
  }

  void answered(int from, List<Status> chain, long now) {
    if (from == peer) {
      rest = chain;
      answeredAt = now;
      isAsking = false;
      chain.forEach(status -> progressAt = Math.max(progressAt, now - status.idleNanos()));
    }
  }

  /**
   * The time since the last progress that any answer has told of. That still counts when the next
   * answer is late, when the chain leads elsewhere, and when the slow call has just ended.
   */
  long idleNanos(long now) {
    return Math.min(Status.NEVER, now - progressAt);
  }

  /** Passes a change at the end of the chain back along it. */
  void publish(List<Status> chain, long now) {
    Status last = chain.getLast();
    String end = last.communicator() + " " + last.rank() + " " + last.state();
    askers.values().removeIf(at -> now - at > 2 * intervalNanos);
    askers.keySet().removeIf(departures::hasEnded);
    if (!end.equals(lastEnd)) {
      lastEnd = end;
      connections.sendToAll(askers.keySet(), new Message.Answer(chain));
    }
  }

  /** Whether the rank waits for this one, and has got no further for so long. */
  boolean hasWaitedFor(int rank, Duration time) {
    return peer == rank && waitedNanos >= time.toNanos();
  }

  boolean hasAskers() {
    return !askers.isEmpty();
  }

  /** Whether the peer has answered, or has had the time to. */
  boolean isKnown(long now) {
    return !beyond(now).isEmpty() && (!isAsking || isSilent(now));
  }

  /** The chain that starts at the awaited peer, as far as it is known. */
  List<Status> beyond(long now) {
    if (peer >= 0 && (departures.hasClosed(peer) || isSilent(now))) {
      Status.State state = departures.hasClosed(peer) ? Status.State.CLOSED : Status.State.SILENT;
      return List.of(statusOf(peer, state, idleNanos(now)));
    }
    List<Status> aged = new ArrayList<>();
    rest.forEach(status -> aged.add(status.aged(now - answeredAt, true)));
    return aged;
  }

  /** A status that has nothing to say of calls. */
  Status statusOf(int rank, Status.State state) {
    return statusOf(rank, state, Status.NEVER);
  }

  private Status statusOf(int rank, Status.State state, long idleNanos) {
    Identity identity = context.identity();
    return new Status(
        identity.name(), rank, identity.jobRank(rank), state, -1, "", 0, idleNanos, List.of());
  }

  /** A status and then a chain, up to where that comes back to it. */
  static List<Status> prepend(Status own, List<Status> rest) {
    List<Status> chain = new ArrayList<>(List.of(own));
    for (Status next : rest) {
      if (next.isOf(own.communicator(), own.rank())) {
        break;
      } else if (chain.size() > 1) {
        chain.add(chain.removeLast().aged(0, false));
      }
      chain.add(next);
    }
    while (chain.size() > MAX_LENGTH) {
      chain.remove(MAX_LENGTH / 2);
    }
    return chain;
  }

  private boolean isSilent(long now) {
    return isAsking && now - askedAt > JoinContext.ANSWER_TIME.toNanos();
  }
}
