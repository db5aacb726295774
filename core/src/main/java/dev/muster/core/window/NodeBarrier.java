package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.core.context.Context;
import dev.muster.core.context.FailureState;
import dev.muster.core.control.Departures;
import dev.muster.core.control.NodeExchange;
import dev.muster.core.control.Waits;
import dev.muster.core.link.RankResources;
import dev.muster.core.support.Failures;
import dev.muster.platform.Words;
import java.util.stream.IntStream;

/**
 * The node's barrier, and waits for one peer. Each rank counts its arrivals in a word of its own.
 */
final class NodeBarrier {
  /** The low bit of a count says what the rank has come for. */
  private static final long FOR_VALUES = 1;

  private final Context context;
  private final Waits waits;
  private final NodeExchange exchange;
  private final Departures departures;
  private final Words words;
  private final long[] arrivals;
  private long count;

  NodeBarrier(RankResources resources, Departures departures) {
    this.context = resources.context();
    this.waits = resources.waits();
    this.exchange = resources.exchange();
    this.departures = departures;
    this.words = context.platform().words();
    this.arrivals =
        IntStream.range(0, context.localSize()).mapToLong(context.block()::arrivals).toArray();
  }

  void meet() {
    meet(0);
  }

  /** A barrier that does not pair with a plain one. */
  void beforeValues() {
    meet(FOR_VALUES);
  }

  /** Waits until a word that only one local rank raises is at least {@code least}. */
  long awaitAtLeast(int writer, long word, long least) {
    long value = words.load(word);
    while (value < least) {
      long seen = value;
      value = waits.forChange(word, seen, context.node().rankOf(writer));
      if (value == seen) {
        check(writer, word, seen);
      }
    }
    return value;
  }

  /** Fails the job over a peer that has closed, and so will never do what this rank waits for. */
  MusterException closedTooSoon(int local) {
    waits.end();
    return departures.closedTooSoon(
        context.node().rankOf(local),
        "the call that is awaited",
        "Close only after the last call that a peer waits for.");
  }

  private void meet(long purpose) {
    count += 2;
    words.store(arrivals[context.localRank()], count | purpose);
    for (int local = 0; local < arrivals.length; local++) {
      if (awaitAtLeast(local, arrivals[local], count) == (count | (purpose ^ FOR_VALUES))) {
        throw differentCalls(local);
      }
    }
  }

  private void check(int writer, long word, long seen) {
    // These come first: a peer that has since changed the word may do either.
    boolean closed = departures.hasClosed(context.node().rankOf(writer));
    boolean elsewhere = word == arrivals[writer] && exchange.hasUncollected(writer);
    if ((closed || elsewhere) && words.load(word) == seen) {
      throw closed ? closedTooSoon(writer) : differentCalls(writer);
    }
  }

  private MusterException differentCalls(int local) {
    waits.end();
    FailureState failure = context.failure();
    failure.fail(
        Failures.mismatch(
            failure.step(),
            "ranks "
                + context.rank()
                + " and "
                + context.node().rankOf(local)
                + " are not in the same call on their node",
            "Make the same calls in the same order on every rank of a node."));
    return failure.exception();
  }
}
