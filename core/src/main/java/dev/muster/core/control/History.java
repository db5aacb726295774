package dev.muster.core.control;

import dev.muster.Operation;
import dev.muster.Transfer;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Recorder;
import dev.muster.core.diagnosis.Position;
import dev.muster.core.schedule.StreamCall;
import dev.muster.core.wire.Message;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A rank's calls: how many of each kind it has begun, and the last ones in full. The calling thread
 * writes it with no lock, and any thread may read it.
 */
public final class History {
  private static final int KEPT = 256;

  /** A reader stays clear of the entries that the writer is about to use again. */
  private static final int READABLE = KEPT - 16;

  /** The ticket of a call that has not returned. */
  private static final long IN_PROGRESS = Long.MAX_VALUE;

  private static final List<Transfer> NONE = List.of();

  /** One call. Its room is used again, so that a call allocates nothing. */
  static final class Entry {
    long number;
    long collective;
    long streamCollectives;
    @Nullable StreamCall call;
    String name = "";
    long begunNanos;
    long endedNanos;
    long ticket;

    String describe() {
      return call == null ? name : call.describe();
    }

    List<String> fields() {
      return call == null ? List.of("operation", name) : call.signature().fields();
    }
  }

  private final JoinContext context;
  private final @Nullable Entry[] entries = new Entry[KEPT];
  private final AtomicLong begun = new AtomicLong();

  /** The number of the last call that the counts of transfers may include. */
  private final AtomicLong counting = new AtomicLong();

  private final Map<Integer, AtomicLong> sends = new ConcurrentHashMap<>();
  private final Map<Integer, AtomicLong> receives = new ConcurrentHashMap<>();
  private volatile boolean countsTransfers = true;
  private Entry current = new Entry();
  private long collectives;
  private long streamCollectives;
  private long bytes;

  History(JoinContext context) {
    this.context = context;
  }

  /** Begins a collective call that runs on the host. */
  public void begin(String name) {
    counting.setRelease(current.number + 1);
    add(null, name, ++collectives);
  }

  /** Begins a stream operation. */
  public void begin(StreamCall call) {
    counting.setRelease(current.number + 1);
    for (int i = 0; i < call.transfers().size(); i++) {
      Transfer each = call.transfers().get(i);
      count(each.direction() == Transfer.Direction.SEND ? sends : receives, each.peer());
    }
    boolean isCollective = call.kind() != StreamCall.Kind.EXCHANGE;
    streamCollectives += isCollective ? 1 : 0;
    bytes += call.bytes(context.size());
    add(call, call.kind().noun, isCollective ? ++collectives : 0);
  }

  /** Ends the call. A stream operation is finished once the GPU has written {@code ticket}. */
  public void end(long ticket) {
    current.endedNanos = ticket == 0 ? context.clock().coarse() : -1;
    current.ticket = ticket;
    begun.setRelease(current.number);
  }

  /** The collective calls begun so far. The join is the first. */
  public long collectives() {
    var _ = begun.getAcquire();
    return collectives;
  }

  /** Nobody counts a graph's replays, and the two ends of a transfer need not capture alike. */
  void stopCountingTransfers() {
    countsTransfers = false;
  }

  /**
   * What to tell a peer as this rank closes. It may have made any number of uncounted transfers.
   */
  Message.Leaving leaving(int peer, String reason) {
    return countsTransfers
        ? new Message.Leaving(collectives(), countOf(sends, peer), countOf(receives, peer), reason)
        : new Message.Leaving(collectives(), Long.MAX_VALUE, Long.MAX_VALUE, reason);
  }

  /** Whether this rank has begun a transfer that a peer is known to have closed without. */
  boolean hasTransferBeyond(int peer, Message.Leaving made) {
    return countsTransfers
        && (countOf(sends, peer) > made.receives() || countOf(receives, peer) > made.sends());
  }

  public long calls() {
    return begun.getAcquire();
  }

  public long bytes() {
    var _ = begun.getAcquire();
    return bytes;
  }

  /** The last calls, oldest first. Those that the GPU has finished get their time now. */
  List<Entry> recent(long finishedTicket) {
    long last = begun.getAcquire();
    List<Entry> recent = new ArrayList<>();
    for (long number = Math.max(1, last - READABLE + 1); number <= last; number++) {
      Entry entry = Objects.requireNonNull(entries[(int) (number % KEPT)]);
      if (entry.endedNanos < 0 && entry.ticket <= finishedTicket) {
        entry.endedNanos = context.clock().coarse();
      }
      recent.add(entry);
    }
    return recent;
  }

  /** The last calls, as the API gives them. */
  public List<Operation> operations(long finishedTicket, int most) {
    List<Operation> operations = new ArrayList<>();
    List<Entry> recent = recent(finishedTicket);
    for (Entry entry : recent.subList(Math.max(0, recent.size() - most), recent.size())) {
      StreamCall call = entry.call;
      long ended = entry.endedNanos;
      operations.add(
          new Operation(
              entry.number,
              entry.describe(),
              call == null ? 0 : call.bytes(context.size()),
              Duration.ofNanos(entry.begunNanos),
              ended < 0 ? Optional.empty() : Optional.of(Duration.ofNanos(ended))));
    }
    return operations;
  }

  /** The oldest call that is not finished. */
  Optional<Entry> oldestUnfinished(long finishedTicket) {
    return recent(finishedTicket).stream().filter(each -> each.ticket > finishedTicket).findFirst();
  }

  Optional<Entry> collective(long number) {
    return recent(0).stream().filter(each -> each.collective == number).findFirst();
  }

  /** Where the rank stands with a peer in one of its last calls, unless it has begun another. */
  Optional<Position> position(Entry at, int peer) {
    List<Entry> recent = recent(0);
    long sent = countOf(sends, peer);
    long received = countOf(receives, peer);
    if (counting.get() != recent.getLast().number) {
      return Optional.empty();
    }
    for (Entry later : recent) {
      StreamCall call = later.call;
      for (Transfer each : later.number > at.number && call != null ? call.transfers() : NONE) {
        sent -= each.peer() == peer && each.direction() == Transfer.Direction.SEND ? 1 : 0;
        received -= each.peer() == peer && each.direction() == Transfer.Direction.RECEIVE ? 1 : 0;
      }
    }
    return Optional.of(
        new Position(
            context.rank(),
            at.describe(),
            at.collective,
            at.fields(),
            at.call != null && countsTransfers,
            at.streamCollectives,
            sent,
            received));
  }

  private void add(@Nullable StreamCall call, String name, long collective) {
    long number = current.number + 1;
    int index = (int) (number % KEPT);
    Entry known = entries[index];
    Entry entry = known != null ? known : new Entry();
    entries[index] = entry;
    entry.number = number;
    entry.collective = collective;
    entry.streamCollectives = streamCollectives;
    entry.call = call;
    entry.name = name;
    entry.begunNanos = context.clock().coarse();
    entry.endedNanos = -1;
    entry.ticket = IN_PROGRESS;
    current = entry;
    begun.setRelease(number);
    if (Recorder.isOn()) {
      Recorder.operation(context, number, name, call == null ? 0 : call.bytes(context.size()));
    }
  }

  private static void count(Map<Integer, AtomicLong> counts, int peer) {
    AtomicLong count = counts.get(peer);
    if (count == null) {
      counts.put(peer, new AtomicLong(1));
    } else {
      count.incrementAndGet();
    }
  }

  private static long countOf(Map<Integer, AtomicLong> counts, int peer) {
    AtomicLong count = counts.get(peer);
    return count == null ? 0 : count.get();
  }
}
