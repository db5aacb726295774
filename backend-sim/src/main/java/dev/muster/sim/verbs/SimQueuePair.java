package dev.muster.sim.verbs;

import dev.muster.platform.Verbs.Completion;
import dev.muster.platform.Verbs.Route;
import dev.muster.platform.Verbs.Span;
import dev.muster.sim.memory.Place;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.Timer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One end of a reliable connection. Its card works on its own, even while its process is stopped,
 * and reads a send's bytes only when it delivers them.
 */
final class SimQueuePair {
  enum State {
    RESET,
    INIT,
    READY_TO_RECEIVE,
    READY_TO_SEND,
    ERROR
  }

  /** A work request. Only a read has {@code remote}. */
  record Request(long id, Span local, @Nullable Span remote) {}

  private static final long TIMEOUT_UNIT_NANOS = 4_096;
  private static final long LEAST_RETRY_NANOS = 1_000_000;
  private static final long WRITE_TO_GPU_NANOS = 10_000_000;
  private static final long NOT_RETRYING = -1;

  final int number;
  final Domain domain;
  final SimVerbs.CompletionQueue completions;
  final int depth;
  final Deque<Request> sends = new ArrayDeque<>();
  final Deque<Request> receives = new ArrayDeque<>();
  State state = State.RESET;
  boolean allowsReads;
  @Nullable Route route;

  private final Fabric fabric;
  private final Scheduler scheduler;
  private final Card card;
  private long retryNanos;
  private long retryingSince = NOT_RETRYING;
  private @Nullable Timer timer;

  SimQueuePair(
      Fabric fabric,
      Scheduler scheduler,
      Domain domain,
      SimVerbs.CompletionQueue completions,
      int depth) {
    this.fabric = fabric;
    this.scheduler = scheduler;
    this.domain = domain;
    this.card = domain.context.card;
    this.completions = completions;
    this.depth = depth;
    this.number = fabric.newNumber();
    fabric.add(this);
  }

  void retryFor(int timeout, int retries) {
    retryNanos = timeout == 0 ? Long.MAX_VALUE : (TIMEOUT_UNIT_NANOS << timeout) * (retries + 1);
  }

  /** Acts on a request that has just been added to a queue. */
  void posted() {
    if (state == State.ERROR) {
      // Hardware flushes a late receive too, but Soft-RoCE does not, so no caller may count on it.
      flush(sends);
      return;
    }
    transmitSoon();
    SimQueuePair peer = peer();
    if (peer != null) {
      peer.transmitSoon();
    }
  }

  void destroy() {
    SimQueuePair peer = peer();
    if (timer != null) {
      timer.cancel();
    }
    card.finishWritesToGpus();
    fabric.remove(this);
    if (peer != null) {
      peer.transmitSoon();
    }
  }

  private void transmitSoon() {
    if (timer == null && !sends.isEmpty()) {
      SimQueuePair peer = peer();
      timer =
          scheduler.after(fabric.delayNanos(card, peer == null ? card : peer.card), this::transmit);
    }
  }

  private void transmit() {
    timer = null;
    while (!sends.isEmpty()) {
      Request request = sends.getFirst();
      Domain.Region local = domain.find(request.local);
      SimQueuePair peer = peer();
      if (local == null && request.local.bytes() > 0) {
        finish(sends, Completion.LOCAL_PROTECTION_ERROR, 0);
      } else if (peer == null || !peer.answers(this)) {
        retry();
        return;
      } else if (request.remote != null) {
        finish(sends, peer.serveRead(request.remote, local, request.local), 0);
      } else if (peer.receives.isEmpty()) {
        // The peer says that it is not ready, until it posts a receive.
        retryingSince = NOT_RETRYING;
        return;
      } else {
        card.sent(request.local.bytes());
        finish(sends, peer.take(read(local, request.local)), 0);
      }
    }
  }

  /** Tries far more often than a card does, so that a short cut costs no more than it does TCP. */
  private void retry() {
    retryingSince = retryingSince == NOT_RETRYING ? scheduler.now() : retryingSince;
    long waited = scheduler.now() - retryingSince;
    if (waited >= retryNanos) {
      finish(sends, Completion.RETRIES_EXCEEDED, 0);
    } else {
      long pause = Math.min(Math.max(LEAST_RETRY_NANOS, waited / 4), retryNanos - waited);
      timer = scheduler.after(pause, this::transmit);
    }
  }

  private @Nullable SimQueuePair peer() {
    SimQueuePair peer = route == null ? null : fabric.queuePair(route.queuePair());
    return peer != null && peer.card.isAt(Objects.requireNonNull(route)) ? peer : null;
  }

  private boolean answers(SimQueuePair sender) {
    return (state == State.READY_TO_RECEIVE || state == State.READY_TO_SEND)
        && sender.equals(peer())
        && fabric.joins(sender.card, card);
  }

  /** Puts a message in the first receive, and gives the status for its sender. */
  private int take(MemorySegment message) {
    int bytes = (int) message.byteSize();
    Span into = receives.getFirst().local;
    Domain.Region region = domain.find(into);
    if (bytes > into.bytes()) {
      finish(receives, Completion.LOCAL_LENGTH_ERROR, 0);
      return Completion.REMOTE_INVALID_REQUEST;
    } else if (bytes > 0 && region == null) {
      finish(receives, Completion.LOCAL_PROTECTION_ERROR, 0);
      return Completion.REMOTE_OPERATION_ERROR;
    }
    write(region, into, message);
    finish(receives, Completion.SUCCESS, bytes);
    return Completion.SUCCESS;
  }

  private int serveRead(Span from, Domain.@Nullable Region target, Span into) {
    Span source = new Span(from.address(), into.bytes(), from.key());
    Domain.Region region = domain.find(source);
    if (!allowsReads) {
      fail();
      return Completion.REMOTE_INVALID_REQUEST;
    } else if (into.bytes() > 0 && (region == null || !region.readable())) {
      fail();
      return Completion.REMOTE_ACCESS_ERROR;
    }
    card.finishWritesToGpus();
    write(target, into, read(region, source));
    return Completion.SUCCESS;
  }

  private static MemorySegment read(Domain.@Nullable Region region, Span span) {
    MemorySegment bytes = MemorySegment.ofArray(new byte[span.bytes()]);
    if (region != null) {
      Place place = region.place(span);
      place.pages().read(place.offset(), bytes);
    }
    return bytes;
  }

  private void write(Domain.@Nullable Region region, Span span, MemorySegment bytes) {
    if (region == null) {
      return;
    }
    Place place = region.place(span);
    if (region.mapping().isOnHost()) {
      place.pages().write(place.offset(), bytes);
    } else {
      card.holdWriteToGpu(() -> place.pages().write(place.offset(), bytes));
      scheduler.after(WRITE_TO_GPU_NANOS, card::finishWritesToGpus);
    }
  }

  private void finish(Deque<Request> queue, int status, int bytes) {
    // A queue pair that is connected to itself has flushed its send by the time that fails.
    if (!queue.isEmpty()) {
      completions.add(new Completion(queue.removeFirst().id, status, bytes));
    }
    retryingSince = NOT_RETRYING;
    if (status != Completion.SUCCESS) {
      fail();
    }
  }

  private void fail() {
    state = State.ERROR;
    flush(sends);
    flush(receives);
    SimQueuePair peer = peer();
    if (peer != null) {
      peer.transmitSoon();
    }
  }

  private void flush(Deque<Request> queue) {
    while (!queue.isEmpty()) {
      completions.add(new Completion(queue.removeFirst().id, Completion.FLUSHED, 0));
    }
  }
}
