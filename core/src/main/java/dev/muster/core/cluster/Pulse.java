package dev.muster.core.cluster;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.control.RollCall;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Phrases;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * Heartbeats between neighbours in the tree. They show a host that has vanished without a word, and
 * each carries the rank furthest behind on its sender's side, so a time-out has a culprit at once.
 */
final class Pulse {
  private static final long LONGEST_SILENCE_NANOS = 30_000_000_000L;
  private static final long LONGEST_INTERVAL_NANOS = 1_000_000_000;

  /** News of a laggard needs one beat for each hop, and must cross the tree within a time-out. */
  private static final int BEATS_PER_SILENCE = 8;

  /** Transfers are no progress, so among equals the rank that a partner waits for is the last. */
  private static final Comparator<Message.Beat> FURTHEST_BEHIND =
      Comparator.comparing(Message.Beat::presence, Message.Present.FURTHEST_BEHIND)
          .thenComparing(beat -> !beat.awaited())
          .thenComparingInt(Message.Beat::laggard);

  private final Job job;
  private final Supplier<Message.Present> presence;
  private final Tasks clock;
  private final long silenceNanos;
  private final Map<Integer, Message.Beat> beats = new TreeMap<>();
  private final Map<Integer, Long> heardAt = new TreeMap<>();
  private long intervalNanos;
  private long nextBeat;
  private boolean awaited;

  Pulse(Job job, Set<Integer> neighbours, Supplier<Message.Present> presence) {
    this.job = job;
    this.presence = presence;
    this.clock = job.platform().tasks();
    this.silenceNanos = Math.min(job.settings().timeout().toNanos() / 2, LONGEST_SILENCE_NANOS);
    this.intervalNanos =
        Math.clamp(silenceNanos / BEATS_PER_SILENCE, 1_000_000, LONGEST_INTERVAL_NANOS);
    this.nextBeat = clock.nanoTime();
    neighbours.forEach(this::heard);
  }

  void heard(int neighbour) {
    heardAt.put(neighbour, clock.nanoTime());
  }

  void note(int neighbour, Message.Beat beat) {
    beats.put(neighbour, beat);
    // Ranks may differ in their time-outs, and the least patient sets the pace.
    intervalNanos = Math.min(intervalNanos, beat.intervalNanos());
    nextBeat = clock.nanoTime() + Math.min(intervalNanos, remainingNanos());
  }

  void forget(int neighbour) {
    heardAt.remove(neighbour);
    beats.remove(neighbour);
  }

  void awaited(boolean awaited) {
    this.awaited = awaited;
  }

  long remainingNanos() {
    return Math.max(0, nextBeat - clock.nanoTime());
  }

  /** Whether it is time to beat. If so, the next time is set. */
  boolean isDue() {
    boolean due = remainingNanos() == 0;
    nextBeat = due ? clock.nanoTime() + intervalNanos : nextBeat;
    return due;
  }

  Message.Beat beatFor(int neighbour, long gathering) {
    Message.Beat last = furthestBehind(neighbour);
    return new Message.Beat(
        intervalNanos, last.laggard(), last.presence(), last.awaited(), gathering);
  }

  /** The neighbours that have been silent for too long. */
  List<Integer> silent() {
    return silentFor(silenceNanos);
  }

  /** For a time-out with no culprit: a neighbour that has missed half of the beats that it may. */
  Optional<Failure> fading() {
    long half = silenceNanos / 2;
    return silentFor(half).stream().findFirst().map(neighbour -> silence(neighbour, half));
  }

  private List<Integer> silentFor(long nanos) {
    long now = clock.nanoTime();
    return heardAt.entrySet().stream()
        .filter(heard -> now - heard.getValue() > nanos)
        .map(Map.Entry::getKey)
        .toList();
  }

  Failure silence(int neighbour) {
    return silence(neighbour, silenceNanos);
  }

  private Failure silence(int neighbour, long nanos) {
    return Failures.by(
        neighbour,
        Result.TIMEOUT,
        job.step(),
        "rank " + neighbour + " has sent no heartbeat for " + Phrases.of(Duration.ofNanos(nanos)),
        "Its host or the network to it is down, or the process is stopped. If it is only slow, raise MUSTER_TIMEOUT.");
  }

  /** Whose fault a time-out is. */
  Failure verdict() {
    Message.Beat last = furthestBehind(job.members().self());
    BitSet late = new BitSet();
    late.set(last.laggard());
    return RollCall.behind(job, late, last.presence());
  }

  private Message.Beat furthestBehind(int leftOut) {
    Message.Beat own =
        new Message.Beat(intervalNanos, job.members().self(), presence.get(), awaited, 0);
    return beats.entrySet().stream()
        .filter(beat -> beat.getKey() != leftOut)
        .map(Map.Entry::getValue)
        .reduce(own, (a, b) -> FURTHEST_BEHIND.compare(a, b) <= 0 ? a : b);
  }
}
