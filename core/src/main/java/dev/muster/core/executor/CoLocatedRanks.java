package dev.muster.core.executor;

import dev.muster.Transfer;
import dev.muster.core.context.Context;
import dev.muster.core.context.ControlBlock;
import dev.muster.core.plan.Plan;
import dev.muster.core.schedule.StreamCall;
import dev.muster.platform.Words;
import java.util.Arrays;
import java.util.BitSet;
import java.util.stream.IntStream;

/**
 * Where the ranks of one context meet on the host, through words in the control block.
 *
 * <p>A context's streams share a few hardware queues, and work that waits holds up all behind it.
 * So kernels may spin for each other only on independent streams, and only if nothing is enqueued
 * behind one before the others are launched.
 */
final class CoLocatedRanks {
  /** What {@link #meet} has found. */
  enum Verdict {
    WAIT,
    SPIN,
    DO_NOT_SPIN
  }

  // In a rank's line: how many collectives it has entered and launched, and its last stream.
  private static final int ENTERED = 0;
  private static final int LAUNCHED = 8;
  private static final int STREAM = 16;

  /** The legacy default stream's two handles, and the per-thread default's, are 0 to 2. */
  private static final long LAST_DEFAULT_STREAM = 2;

  /** A peer may have grouped its transfers otherwise, and so need this one's to start first. */
  private static final long TRANSFER_WAIT_NANOS = 5_000_000;

  private static final long ONE_SEND = 1L << 32;

  private final Context context;
  private final ControlBlock block;
  private final Words words;
  private final int self;
  private final int[] members;
  private final long[] streams;

  /** For each local rank, this one's sends to it above its receives from it. */
  private final long[] transfers;

  private final BitSet partners = new BitSet();
  private long collectives;
  private boolean isCollective;
  private boolean hasOtherPartners;
  private long enteredAt;
  private int awaited;

  CoLocatedRanks(Context context, Plan plan) {
    this.context = context;
    this.block = context.block();
    this.words = context.platform().words();
    this.self = context.localRank();
    this.members =
        IntStream.range(0, plan.size())
            .filter(local -> plan.rank(local).sharesContext(plan.rank(self)))
            .toArray();
    this.streams = new long[members.length];
    this.transfers = new long[plan.size()];
  }

  void enter(StreamCall call, long stream) {
    words.store(block.launches(self) + STREAM, stream);
    isCollective = call.kind() != StreamCall.Kind.EXCHANGE;
    collectives += isCollective ? 1 : 0;
    partners.clear();
    hasOtherPartners = false;
    for (int i = 0; i < call.transfers().size(); i++) {
      Transfer each = call.transfers().get(i);
      int local = context.node().localRankOf(each.peer());
      if (Arrays.binarySearch(members, local) < 0) {
        hasOtherPartners = true;
      } else if (local != self) {
        partners.set(local);
        transfers[local] += each.direction() == Transfer.Direction.SEND ? ONE_SEND : 1;
      }
    }
    enteredAt = 0;
    publish(ENTERED);
  }

  /** Whether all have entered the same call, and then whether their kernels may spin. */
  Verdict meet() {
    if (hasOtherPartners) {
      return Verdict.DO_NOT_SPIN;
    } else if (isCollective ? haveAll(ENTERED) : partnersMirrorThis()) {
      return streamsAreIndependent() ? Verdict.SPIN : Verdict.DO_NOT_SPIN;
    } else if (isCollective) {
      return Verdict.WAIT;
    }
    long now = context.platform().tasks().nanoTime();
    enteredAt = enteredAt == 0 ? now : enteredAt;
    return now - enteredAt < TRANSFER_WAIT_NANOS ? Verdict.WAIT : Verdict.DO_NOT_SPIN;
  }

  /** Says that this rank's kernels are all enqueued. */
  void launched() {
    publish(LAUNCHED);
  }

  boolean haveAllLaunched() {
    if (isCollective) {
      return haveAll(LAUNCHED);
    }
    for (int peer = partners.nextSetBit(0); peer >= 0; peer = partners.nextSetBit(peer + 1)) {
      // Both counts only grow, so their mirror image does too.
      if (Long.rotateLeft(words.load(block.transfers(peer, self) + LAUNCHED), 32) - transfers[peer]
          < 0) {
        awaited = peer;
        return false;
      }
    }
    return true;
  }

  /** The rank that was last found missing. */
  int awaited() {
    return context.node().rankOf(awaited);
  }

  private void publish(int word) {
    if (isCollective) {
      words.store(block.launches(self) + word, collectives);
    }
    for (int peer = partners.nextSetBit(0); peer >= 0; peer = partners.nextSetBit(peer + 1)) {
      words.store(block.transfers(self, peer) + word, transfers[peer]);
    }
  }

  private boolean haveAll(int word) {
    for (int member : members) {
      if (member != self && words.load(block.launches(member) + word) < collectives) {
        awaited = member;
        return false;
      }
    }
    return true;
  }

  private boolean partnersMirrorThis() {
    for (int peer = partners.nextSetBit(0); peer >= 0; peer = partners.nextSetBit(peer + 1)) {
      if (Long.rotateLeft(words.load(block.transfers(peer, self) + ENTERED), 32)
          != transfers[peer]) {
        awaited = peer;
        return false;
      }
    }
    return true;
  }

  /** A rank that has yet to enqueue anything counts as using the default stream. */
  private boolean streamsAreIndependent() {
    for (int i = 0; i < members.length; i++) {
      streams[i] = words.load(block.launches(members[i]) + STREAM);
      for (int j = 0; j <= i; j++) {
        if (j < i
            ? streams[i] == streams[j]
            : Long.compareUnsigned(streams[i], LAST_DEFAULT_STREAM) <= 0) {
          return false;
        }
      }
    }
    return true;
  }
}
