package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.core.control.Exchange;
import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.core.support.Failures;
import dev.muster.platform.Words;

/**
 * The node's barrier, and waits for one peer. Each rank counts its arrivals in a word of its own.
 */
final class Meeting {
  /** The low bit of a count says what the rank has come for. */
  private static final long FOR_VALUES = 1;

  private final Job job;
  private final Waits waits;
  private final Exchange exchange;
  private final Words words;
  private final long[] arrivals;
  private final Runnable lookAround = this::lookAround;
  private long count;

  // The wait in progress, kept here so that a barrier allocates nothing.
  private int peer;
  private long word;
  private long seen;
  private boolean looked;

  Meeting(Job job, Waits waits, Exchange exchange) {
    this.job = job;
    this.waits = waits;
    this.exchange = exchange;
    this.words = job.platform().words();
    this.arrivals = new long[job.size()];
    for (int index = 0; index < arrivals.length; index++) {
      arrivals[index] = job.board().address() + job.board().arrivals(index);
    }
  }

  void barrier() {
    meet(0);
  }

  /** A barrier that does not pair with a plain one. */
  void beforeValues() {
    meet(FOR_VALUES);
  }

  /** Waits until a word that only {@code writer} raises is at least {@code least}. */
  long awaitAtLeast(int writer, long address, long least) {
    long value = words.load(address);
    while (value < least) {
      peer = writer;
      word = address;
      seen = value;
      value = waits.forChange(address - job.board().address(), value, lookAround);
      if (looked) {
        looked = false;
        job.pairings().stopAwaiting();
      }
    }
    return value;
  }

  private void meet(long purpose) {
    count += 2;
    words.store(arrivals[job.rank()], count | purpose);
    for (int index = 0; index < arrivals.length; index++) {
      if (awaitAtLeast(index, arrivals[index], count) == (count | (purpose ^ FOR_VALUES))) {
        throw differentCalls(index);
      }
    }
  }

  private void lookAround() {
    looked = true;
    job.pairings().await(peer);
    // These come first: a peer that has since changed the word may do either.
    boolean left = job.pairings().hasLeft(peer);
    boolean elsewhere = word == arrivals[peer] && exchange.hasUncollected();
    if (words.load(word) != seen) {
      return;
    } else if (left) {
      throw job.pairings().leftTooSoon(peer);
    } else if (elsewhere) {
      throw differentCalls(peer);
    }
  }

  private MusterException differentCalls(int other) {
    job.fail(
        Failures.mismatch(
            job.step(),
            "ranks "
                + job.members().self()
                + " and "
                + job.members().rankOf(other)
                + " are not in the same call on their node",
            "Make the same calls in the same order on every rank of a node."));
    return job.exception();
  }
}
