package dev.muster.core.control;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.context.FailureState;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Origin;
import dev.muster.core.support.Failures;
import dev.muster.core.wire.Message;
import java.util.BitSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** The peers that have said their last words, or have died. Any thread may ask. */
public final class Departures {
  private final JoinContext context;
  private final History history;
  private final Map<Integer, Message.Leaving> closed = new ConcurrentHashMap<>();
  private final Set<Integer> ended = ConcurrentHashMap.newKeySet();
  private final Set<Integer> dead = ConcurrentHashMap.newKeySet();

  Departures(JoinContext context, History history) {
    this.context = context;
    this.history = history;
  }

  /** Whether a peer has closed its communicator in good order. */
  public boolean hasClosed(int peer) {
    return closed.containsKey(peer);
  }

  public boolean hasDied(int peer) {
    return dead.contains(peer);
  }

  /** The ranks that are known to be on no side of any partition. */
  public BitSet gone() {
    BitSet gone = new BitSet();
    dead.forEach(gone::set);
    closed.keySet().forEach(gone::set);
    return gone;
  }

  /** Fails the job over a peer that has closed without what this rank waits for. */
  public MusterException closedTooSoon(int peer, String without, String remedy) {
    String reason = Objects.requireNonNull(closed.get(peer)).reason();
    String detail = "rank " + peer + " closed its communicator without " + without;
    FailureState failure = context.failure();
    Failure cause =
        Failures.by(
            peer,
            Result.REMOTE_ERROR,
            failure.step(),
            reason.isEmpty() ? detail : detail + ", after " + reason,
            reason.isEmpty() ? remedy : "That earlier failure is the one to look into.");
    failure.fail(new Origin(cause, Origin.Loss.RANK));
    return failure.exception();
  }

  /** Whether nothing more is to be expected of a peer. */
  boolean hasEnded(int peer) {
    return ended.contains(peer);
  }

  void noteFailed(int peer) {
    ended.add(peer);
  }

  void noteClosed(int peer, Message.Leaving leaving) {
    closed.put(peer, leaving);
    ended.add(peer);
  }

  void noteDeath(int peer) {
    if (ended.add(peer)) {
      dead.add(peer);
      FailureState failure = context.failure();
      failure.fail(new Origin(Failures.death(peer, failure.step()), Origin.Loss.RANK));
    }
  }

  /** A peer's closing is a failure only for calls that it did not make. */
  void check() {
    for (Map.Entry<Integer, Message.Leaving> each : new TreeMap<>(closed).entrySet()) {
      int peer = each.getKey();
      Message.Leaving made = each.getValue();
      if (history.collectives() > made.collectives()) {
        var _ =
            closedTooSoon(
                peer, "making this call", "Close only after the last collective, on every rank.");
      } else if (history.hasTransferBeyond(peer, made)) {
        var _ =
            closedTooSoon(
                peer, "the matching send or receive", "Close only after the last transfer.");
      }
    }
  }
}
