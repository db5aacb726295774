package dev.muster.core.network.ib;

import dev.muster.core.support.Owner;
import dev.muster.platform.Memory;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import dev.muster.platform.Verbs;
import dev.muster.platform.Verbs.Completion;
import dev.muster.platform.Verbs.Span;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * One end of a connection that carries messages one way.
 *
 * <p>For each receive that it posts, the receiver sends an empty message back, as a credit for one
 * send. So no message is sent before there is room for it, and no peer can address our memory.
 */
final class IbConnection {
  /** A send, receive or flush. */
  static final class Request {
    final IbConnection connection;
    private int bytes;
    private boolean done;

    private Request(IbConnection connection, int bytes) {
      this.connection = connection;
      this.bytes = bytes;
    }
  }

  /** The id of a credit's work request, at either end. */
  private static final long CREDIT = 0;

  /** A credit may be acknowledged after the message that it allowed has come. */
  private static final int DEPTH = 2 * Plugin.MOST_REQUESTS;

  private static final int SIZE_NOT_KNOWN = -1;

  /** A queue pair that is connected to itself, and the byte that it reads into. */
  private record Loopback(Verbs.QueuePair pair, Span target) {}

  private final Verbs verbs;
  private final Memory memory;
  private final IbPort port;
  private final IbSettings settings;
  private final IbErrors errors;
  private final boolean sending;
  private final Owner owner;
  private final OpenCards.Card card;
  private final long completions;
  private final Verbs.QueuePair pair;
  private final Map<Long, Request> pending = new HashMap<>();
  private @Nullable IbAddress peer;
  private @Nullable Loopback loopback;
  private @Nullable PlatformException failure;
  private int credits;

  IbConnection(
      Platform platform,
      OpenCards cards,
      IbPort port,
      IbSettings settings,
      boolean sending,
      Owner owner) {
    this.verbs = platform.verbs();
    this.memory = platform.memory();
    this.port = port;
    this.settings = settings;
    this.errors = new IbErrors(platform, port);
    this.sending = sending;
    this.owner = owner;
    this.card = cards.use(port.card(), owner);
    long queue = verbs.createCompletionQueue(card.context, 3 * DEPTH);
    owner.push(() -> verbs.destroyCompletionQueue(queue));
    this.completions = queue;
    this.pair = newQueuePair(false);
    this.credits = sending ? 0 : DEPTH;
  }

  IbErrors errors() {
    return errors;
  }

  IbAddress address() {
    return IbAddress.of(port, pair);
  }

  void connect(IbAddress other) {
    if (other.ethernet() != port.state().ethernet()) {
      throw errors.otherLinkLayer(other);
    }
    peer = other;
    for (int i = 0; sending && i < DEPTH; i++) {
      verbs.postReceive(pair, CREDIT, Span.NONE);
    }
    start(pair, other);
  }

  long domain() {
    return card.domain;
  }

  /** Gives nothing until the receiver has room. */
  @Nullable Request send(long id, Span data) {
    if (!hasCredit()) {
      return null;
    }
    verbs.postSend(pair, id, data);
    credits--;
    return track(id, data.bytes());
  }

  /** The receiver's {@code credits} are the places in its queue for sending them. */
  @Nullable Request receive(long id, Span into) {
    if (!hasCredit()) {
      return null;
    }
    verbs.postReceive(pair, id, into);
    verbs.postSend(pair, CREDIT, Span.NONE);
    credits--;
    return track(id, SIZE_NOT_KNOWN);
  }

  /** Reads a byte back through the card, which PCIe does not let overtake the card's writes. */
  Request flush(long id, Span received) {
    if (loopback == null) {
      loopback = newLoopback();
    }
    verbs.postRead(loopback.pair, id, loopback.target, received);
    return track(id, 0);
  }

  OptionalInt test(Request request) {
    if (!request.done) {
      poll();
    }
    if (!request.done && failure != null) {
      throw failure;
    }
    return request.done ? OptionalInt.of(request.bytes) : OptionalInt.empty();
  }

  void close() {
    Owners.release(owner);
  }

  private boolean hasCredit() {
    if (credits == 0) {
      poll();
    }
    if (failure != null) {
      throw failure;
    }
    return credits > 0 && pending.size() < DEPTH;
  }

  private Request track(long id, int bytes) {
    Request request = new Request(this, bytes);
    pending.put(id, request);
    return request;
  }

  private void poll() {
    for (Completion completion : verbs.poll(completions)) {
      if (failure != null) {
        return;
      } else if (completion.status() != Completion.SUCCESS) {
        failure = errors.of(completion, card.context, Objects.requireNonNull(peer), settings);
      } else if (completion.id() == CREDIT) {
        credits++;
        if (sending) {
          verbs.postReceive(pair, CREDIT, Span.NONE);
        }
      } else {
        Request request = Objects.requireNonNull(pending.remove(completion.id()));
        request.bytes = request.bytes == SIZE_NOT_KNOWN ? completion.bytes() : request.bytes;
        request.done = true;
      }
    }
  }

  private Loopback newLoopback() {
    long bytes = memory.pageSize();
    long page = memory.mapAnonymous(bytes);
    owner.push(() -> memory.unmap(page, bytes));
    Verbs.MemoryRegion region = verbs.register(card.domain, page, bytes, false);
    owner.push(() -> verbs.deregister(region));
    Verbs.QueuePair own = newQueuePair(true);
    start(own, IbAddress.of(port, own));
    return new Loopback(own, new Span(page, 1, region.localKey()));
  }

  private Verbs.QueuePair newQueuePair(boolean allowsReads) {
    Verbs.QueuePair made = verbs.createQueuePair(card.domain, completions, DEPTH);
    owner.push(() -> verbs.destroyQueuePair(made));
    verbs.toInit(made, port.number(), allowsReads);
    return made;
  }

  private void start(Verbs.QueuePair local, IbAddress other) {
    verbs.toReadyToReceive(local, other.routeFrom(port, settings));
    verbs.toReadyToSend(local, settings.timeout(), settings.retries());
  }
}
