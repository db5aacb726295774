package dev.muster.core.control;

import dev.muster.Result;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.platform.Sockets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Numbers a rank's collective calls, and all-gathers small values during them. Posting and
 * collecting are separate, so that one thread can take many ranks through a round.
 */
public final class Exchange {
  private final Job job;
  private final Waits waits;
  private final List<Deque<Message.Value>> inboxes = new ArrayList<>();
  private volatile int uncollected;

  /** The latest call that exchanges no values. A peer's value for it shows a disagreement. */
  private volatile long lastStreamOperation;

  private volatile Message.@Nullable Left firstLeaving;

  public Exchange(Job job, Waits waits) {
    this.job = job;
    this.waits = waits;
  }

  /** Begins a collective call that exchanges values. */
  public void begin(String step) {
    job.throwIfFailed();
    job.activity().begin(step);
    checkLeavers();
    job.throwIfFailed();
  }

  /** Begins a collective call that runs on a stream. */
  public void beginOnStream(String step) {
    begin(step);
    lastStreamOperation = job.activity().operations();
    if (uncollected > 0) {
      checkOrder();
      job.throwIfFailed();
    }
  }

  public void end() {
    job.activity().end();
  }

  public void post(String purpose, byte[] bytes) {
    post(purpose, bytes, Sockets.NONE, _ -> false);
  }

  /** Also lends a descriptor to some ranks. Keep it open until they have posted again. */
  public void post(String purpose, byte[] bytes, int descriptor, IntPredicate getsDescriptor) {
    long operation = job.activity().operationAtHand();
    List<Message.Value> values = new ArrayList<>();
    for (int rank = 0; rank < job.size(); rank++) {
      boolean lends = rank != job.rank() && getsDescriptor.test(rank);
      values.add(new Message.Value(operation, purpose, bytes, lends ? descriptor : Sockets.NONE));
    }
    deliver(job.rank(), values.get(job.rank()));
    job.order(mesh -> mesh.scatter(values));
  }

  /** What every rank posted, by rank. Descriptors that came along go to {@code owner}. */
  public List<Message.Value> collect(Owner owner) {
    waits.forGuarded(this::hasAll);
    List<Message.Value> values = job.guard().get(this::takeAll);
    for (Message.Value value : values) {
      if (value.descriptor() != Sockets.NONE) {
        owner.push(() -> job.platform().descriptors().close(value.descriptor()));
      }
    }
    for (int rank = 1; rank < values.size(); rank++) {
      String first = values.getFirst().purpose();
      String other = values.get(rank).purpose();
      if (!first.equals(other)) {
        job.fail(
            Failures.differentCalls(
                job.step(), job.members().rankOf(0), first, job.members().rankOf(rank), other));
        throw job.exception();
      }
    }
    return values;
  }

  /** What every rank posted, in a round that lends no descriptors. */
  public List<byte[]> collect() {
    return collect(new Owner()).stream().map(Message.Value::bytes).toList();
  }

  /** Whether a peer has posted for a round that this rank has not finished. */
  public boolean hasUncollected() {
    return uncollected > 0;
  }

  /** Closes the descriptors of values that nobody will collect. */
  public void discard() {
    job.guard()
        .change(
            () -> {
              for (Deque<Message.Value> inbox : inboxes) {
                inbox.stream()
                    .filter(value -> value.descriptor() != Sockets.NONE)
                    .forEach(value -> job.platform().descriptors().close(value.descriptor()));
                inbox.clear();
              }
            });
  }

  void deliver(int from, Message.Value value) {
    job.guard()
        .change(
            () -> {
              while (inboxes.size() < job.size()) {
                inboxes.add(new ArrayDeque<>());
              }
              inboxes.get(from).add(value);
              recount();
            });
    // The rank may have collected the value and gone on already, so look at what is still there.
    if (value.operation() <= lastStreamOperation) {
      checkOrder();
    }
  }

  /** A peer has closed, which is a failure only for calls that it did not make. */
  public void noteLeaving(int from, Message.Leaving leaving) {
    job.announce(
        () -> {
          Message.Left first = firstLeaving;
          if (first == null || leaving.operations() < first.operations()) {
            firstLeaving = new Message.Left(from, leaving.operations());
          }
        });
    checkLeavers();
  }

  /**
   * A rank of another node waits for values in this operation, which here must not be on a stream.
   */
  public void noteGathering(long operation) {
    if (operation != 0 && operation == lastStreamOperation) {
      job.failWithMismatch();
    }
  }

  private void checkLeavers() {
    Message.Left first = firstLeaving;
    if (first != null && first.operations() < job.activity().operations()) {
      int leaver = first.rank();
      job.fail(
          Failures.by(
              leaver,
              Result.REMOTE_ERROR,
              job.step(),
              "rank " + leaver + " closed its communicator without making this call",
              "Close only after the last collective, on every rank."));
    }
  }

  private void checkOrder() {
    if (job.guard()
        .get(
            () ->
                inboxes.stream()
                    .flatMap(Deque::stream)
                    .anyMatch(value -> value.operation() <= lastStreamOperation))) {
      job.failWithMismatch();
    }
  }

  private boolean hasAll() {
    return inboxes.stream().noneMatch(Deque::isEmpty);
  }

  private List<Message.Value> takeAll() {
    List<Message.Value> values = inboxes.stream().map(Deque::remove).toList();
    recount();
    return values;
  }

  private void recount() {
    uncollected = inboxes.stream().mapToInt(Deque::size).sum();
  }
}
