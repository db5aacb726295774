package dev.muster.core.rank;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.StreamOperations;
import dev.muster.Transfer;
import dev.muster.UniqueId;
import dev.muster.core.context.FailureState;
import dev.muster.core.control.Activity;
import dev.muster.platform.PlatformException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.function.IntSupplier;

/**
 * Lets one thread enqueue operations on several ranks that would wait for each other: it takes each
 * rank as far as it can go without waiting, and then the next.
 */
public final class Group {
  private static final String STEP = "enqueuing a group";

  /** One communicator's operations. Its room is used again by the next group. */
  static final class Queue {
    private final Enqueuer rank;
    private final List<CheckedCall> calls = new ArrayList<>();
    private long[] streams = new long[1];

    // The transfers that may yet be joined by more.
    private final List<Transfer> exchange = new ArrayList<>();
    private long exchangeStream;

    private int next;
    private boolean begun;
    private int awaited;

    private Queue(Enqueuer rank) {
      this.rank = rank;
    }

    /** The memory is held again when the call's turn comes. */
    void add(CheckedCall call, long stream) {
      call.cancel();
      if (calls.size() == streams.length) {
        streams = Arrays.copyOf(streams, 2 * streams.length);
      }
      streams[calls.size()] = stream;
      calls.add(call);
    }

    void add(List<Transfer> transfers, long stream) {
      boolean fits =
          stream == exchangeStream
              && exchange.size() + transfers.size() <= StreamOperations.MAX_TRANSFERS;
      for (int i = 0; i < transfers.size(); i++) {
        Transfer each = rank.checker.checkAlone(transfers, i);
        for (int earlier = 0; fits && earlier < exchange.size(); earlier++) {
          fits = !CallChecker.conflict(exchange.get(earlier), each);
        }
      }
      if (!fits) {
        endExchange();
      }
      exchangeStream = stream;
      for (int i = 0; i < transfers.size(); i++) {
        exchange.add(transfers.get(i));
      }
    }

    void endExchange() {
      if (!exchange.isEmpty()) {
        try {
          add(rank.checker.transfers(exchange), exchangeStream);
        } finally {
          exchange.clear();
        }
      }
    }

    private FailureState failure() {
      return rank.session.context().failure();
    }

    /** Ranks of an init-all have none. */
    private Optional<UniqueId> jobId() {
      return rank.session.request().map(JoinRequest::id);
    }

    private void clear() {
      calls.clear();
      exchange.clear();
      next = 0;
    }

    /** Says whether an operation has been enqueued. */
    private boolean advance() {
      int before = next;
      FailureState failure = failure();
      for (; next < calls.size(); next++) {
        CheckedCall call = calls.get(next);
        try {
          failure.throwIfFailed();
          if (!begun) {
            failure.step(call.program().call().kind().step);
            if (!call.hold()) {
              throw CallChecker.closedMeanwhile(STEP);
            }
            begun = true;
            rank.begin(call, streams[next]);
          }
          awaited = rank.executor.advance();
          if (awaited != Activity.NOBODY) {
            rank.executor.poll();
          }
        } catch (RuntimeException | VirtualMachineError | LinkageError e) {
          begun = false;
          throw rank.fail(call, e);
        }
        if (awaited != Activity.NOBODY) {
          rank.session.activity().waitingFor(awaited);
          break;
        }
        begun = false;
        rank.end(call);
        rank.session.activity().waitEnded();
      }
      return next > before;
    }

    /** A rank whose operation is half done cannot go on. */
    private void abandon(RuntimeException cause, Queue failed) {
      if (begun) {
        begun = false;
        if (!jobId().equals(failed.jobId())) {
          // The cause counts ranks in another communicator, so its culprit means nothing here.
          String summary =
              failed.failure().failure().map(Failure::summary).orElse(cause.toString());
          failure().cancel("stopped in a group, after " + summary);
        }
        var _ = rank.fail(calls.get(next), cause);
      }
    }
  }

  private final List<Queue> queues = new ArrayList<>();
  private final IntSupplier advance = this::advance;
  private Queue watched;

  /** Prepares groups on some communicators, of which there must be at least one. */
  public Group(List<Communicator> communicators) {
    for (Communicator each : new LinkedHashSet<>(communicators)) {
      if (!(each instanceof Enqueuer rank)) {
        throw new MusterException(
            Result.INVALID_ARGUMENT,
            STEP,
            "Muster did not make this communicator",
            "Pass what a join or a split gave.");
      }
      queues.add(new Queue(rank));
    }
    watched = queues.getFirst();
  }

  /** Collects what the body enqueues on each communicator, and then enqueues it. */
  public void run(Runnable body) {
    for (int i = 0; i < queues.size(); i++) {
      queues.get(i).rank.session.calls().refuseInGroup(STEP);
    }
    collect(body);
    int entered = 0;
    try {
      for (; entered < queues.size(); entered++) {
        queues.get(entered).rank.session.calls().enter(STEP);
      }
      for (int i = 0; i < queues.size(); i++) {
        endExchange(queues.get(i));
      }
      for (int i = 0; i < queues.size(); i++) {
        watched = queues.get(i);
        await();
      }
    } finally {
      for (int i = 0; i < entered; i++) {
        queues.get(i).rank.session.calls().exit();
      }
    }
  }

  private void collect(Runnable body) {
    try {
      for (int i = 0; i < queues.size(); i++) {
        queues.get(i).clear();
        queues.get(i).rank.holdIn(queues.get(i));
      }
      body.run();
    } finally {
      for (int i = 0; i < queues.size(); i++) {
        queues.get(i).rank.holdIn(null);
      }
    }
  }

  private static void endExchange(Queue queue) {
    try {
      queue.endExchange();
    } catch (PlatformException e) {
      throw queue.rank.session.calls().fail(e);
    }
  }

  /** Works on all queues until the watched one is done. */
  private void await() {
    try {
      watched.rank.session.waits().until(advance, 0, watched.rank.executor.check());
    } catch (RuntimeException e) {
      RuntimeException cause =
          e instanceof MusterException ? e : watched.rank.session.calls().fail(e);
      Queue failed =
          queues.stream().filter(queue -> queue.failure().hasFailed()).findFirst().orElse(watched);
      queues.forEach(queue -> queue.abandon(cause, failed));
      throw cause;
    }
  }

  private int advance() {
    for (boolean further = true; further; ) {
      further = false;
      for (int i = 0; i < queues.size(); i++) {
        long before = queues.get(i).rank.session.activity().progress();
        further |=
            queues.get(i).advance() || queues.get(i).rank.session.activity().progress() != before;
      }
    }
    return watched.next < watched.calls.size() ? watched.awaited : Activity.NOBODY;
  }
}
