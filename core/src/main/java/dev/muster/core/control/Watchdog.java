package dev.muster.core.control;

import dev.muster.Failure;
import dev.muster.Operation;
import dev.muster.core.context.Context;
import dev.muster.core.context.Identity;
import dev.muster.core.context.JoinContext;
import dev.muster.core.diagnosis.Diagnosis;
import dev.muster.core.diagnosis.Mismatches;
import dev.muster.core.diagnosis.Position;
import dev.muster.core.diagnosis.Status;
import dev.muster.core.schedule.Signature;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Phrases;
import dev.muster.platform.Loop;
import dev.muster.platform.StepList;
import dev.muster.platform.Words;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Ends waits that last too long, those of kernels too, and says why.
 *
 * <p>The time-out counts from the last progress of any rank in the chain of waits, within its call.
 * So a slow link fails nobody, whether or not a rank is itself moving bytes.
 */
public final class Watchdog {

  private static final int REPORTED_CALLS = 6;

  /** The most that a process usually has. */
  private static final int RANKS_PER_PROCESS = 8;

  private final Context context;
  private final Activity activity;
  private final History history;
  private final Identity identity;
  private final WaitChain chain;
  private final long timeoutNanos;
  private final Map<Integer, Long> waitedNanos = new ConcurrentHashMap<>();
  private volatile @Nullable Deadline joinDeadline;

  // As of the last tick.
  private Activity.Sample sample = new Activity.Sample(Activity.NOBODY, false, 0, 0, 0);
  private Optional<History.Entry> call = Optional.empty();
  private long callNumber;
  private long sampledAt;
  private long stalledSince;
  private long advancedAt = -Status.NEVER;
  private long lookedAt;
  private long proxyLookedAt;
  private long collectivesShown;
  private int dueTicks;
  private boolean warned;

  Watchdog(Context context, Activity activity, WaitChain chain, Deadline joinDeadline) {
    this.context = context;
    this.activity = activity;
    this.history = activity.history();
    this.identity = context.join().identity();
    this.chain = chain;
    this.timeoutNanos = context.settings().timeout().toNanos();
    this.joinDeadline = joinDeadline;
    this.sampledAt = context.join().clock().getAsLong();
    this.stalledSince = sampledAt;
  }

  /** Until this, all waits share the join's deadline. */
  public void joined() {
    joinDeadline = null;
  }

  /** For how long this rank has been seen waiting for each peer. Any thread may ask. */
  public Map<Integer, Duration> waits() {
    Map<Integer, Duration> waits = new TreeMap<>();
    waitedNanos.forEach((peer, nanos) -> waits.put(peer, Duration.ofNanos(nanos)));
    return waits;
  }

  /** A kernel that meets another call's message can only leave word of it in the control block. */
  public static void noticeMismatch(Context context) {
    Words words = context.platform().words();
    long report = context.block().kernel(context.localRank()) + StepList.MISMATCH;
    int peer = (int) words.load(report) - 1;
    if (peer >= 0) {
      List<List<String>> fields = new ArrayList<>();
      for (long at = report + 8; at <= report + 24; at += 16) {
        Loop.Signature signature = new Loop.Signature(words.load(at), words.load(at + 8));
        fields.add(
            Signature.decode(signature)
                .map(Signature::fields)
                .orElse(List.of("operation", "garbled")));
      }
      String step = context.failure().step();
      Mismatches.ofFields(step, context.rank(), fields.getFirst(), peer, fields.getLast())
          .ifPresent(context.failure()::fail);
    }
  }

  void tick(long now) {
    look(now);
    if (sample.awaited() >= 0 || activity.isOnDevice(context)) {
      noticeMismatch(context);
    }
    if (history.collectives() != collectivesShown) {
      collectivesShown = history.collectives();
      context
          .platform()
          .words()
          .store(context.block().collectives(context.localRank()), collectivesShown);
    }
    int awaited = sample.awaited();
    chain.follow(awaited, now - stalledSince, now, () -> position(awaited));
    boolean waits = awaited != Activity.NOBODY;
    if (!waits && !chain.hasAskers()) {
      identity.family().show(identity.name(), List.of());
      return;
    }
    List<Status> statuses = statuses(now);
    boolean showable = statuses.getFirst().state() == Status.State.WAITING;
    identity.family().show(identity.name(), showable ? statuses : List.of());
    chain.publish(statuses, now);
    if (waits) {
      judge(statuses, now);
    }
  }

  /** Answers a rank that waits for this one, unless its call shows that the two disagree. */
  void asked(int asker, Optional<Position> theirs, long now) {
    look(now);
    String step = context.failure().step();
    theirs
        .flatMap(
            other ->
                history
                    .collective(other.collective())
                    .filter(_ -> other.collective() != 0)
                    .flatMap(
                        own ->
                            Mismatches.ofFields(
                                step, context.rank(), own.fields(), asker, other.fields()))
                    .or(() -> position(asker).flatMap(own -> Mismatches.ofOrder(step, own, other))))
        .ifPresentOrElse(context.failure()::fail, () -> chain.asked(asker, statuses(now), now));
  }

  /** The rank has failed or closed, and so holds up nobody in its other communicators. */
  void stop() {
    identity.family().show(identity.name(), List.of());
  }

  private void look(long now) {
    Activity.Sample before = sample;
    long numberBefore = callNumber;
    sample = activity.sample(context);
    call = history.oldestUnfinished(sample.finished());
    callNumber = call.map(entry -> entry.number).orElse(-history.calls());
    boolean sameCall = callNumber == numberBefore;
    if (sample.awaited() >= 0) {
      long elapsed = now - sampledAt;
      waitedNanos.put(sample.awaited(), waitedNanos.getOrDefault(sample.awaited(), 0L) + elapsed);
    }
    if (!sameCall
        || sample.progress() != before.progress()
        || before.awaited() == Activity.NOBODY) {
      stalledSince = now;
      warned = false;
    }
    if (!sameCall) {
      advancedAt = now - Status.NEVER;
    } else if (sample.progress() != before.progress() && callNumber > 0) {
      advancedAt = now;
    }
    lookedAt =
        sample.looks() != before.looks() || sample.awaited() == Activity.NOBODY ? now : lookedAt;
    proxyLookedAt = activity.proxiesMovedAt(now);
    sampledAt = now;
  }

  private void judge(List<Status> statuses, long now) {
    long idle = Math.min(now - stalledSince, chain.idleNanos(now));
    for (Status status : statuses) {
      idle = Math.min(idle, status.idleNanos());
    }
    Deadline join = joinDeadline;
    boolean joinIsLate =
        join != null && join.hasPassed() && idle > JoinContext.ANSWER_TIME.toNanos();
    boolean known = statuses.getFirst().state() != Status.State.WAITING || chain.isKnown(now);
    boolean ownVerdict = statuses.getLast().state() != Status.State.JOINING;
    boolean due = known && ownVerdict && (idle >= timeoutNanos || joinIsLate);
    dueTicks = due ? dueTicks + 1 : 0;
    if (dueTicks > ticksToDefer(statuses.getLast())) {
      Failure timeout =
          diagnose(statuses).timeout(context.failure().step(), context.settings().timeout());
      context.failure().fail(timeout);
    } else if (known && idle >= JoinContext.WARNING_TIME.toNanos() && !warned) {
      warned = true;
      context
          .log()
          .always(
              "still waiting after "
                  + Phrases.of(JoinContext.WARNING_TIME)
                  + " in "
                  + statuses.getFirst().call()
                  + " of communicator "
                  + identity.name()
                  + ": "
                  + diagnose(statuses).detail()
                  + ". The time-out is "
                  + Phrases.of(context.settings().timeout())
                  + ".");
    }
  }

  /**
   * The ranks of a stopped process fall silent together, and their peers may each wait for another
   * of them. Taking turns by culprit lets the first verdict reach all, so that they name one rank.
   */
  private static int ticksToDefer(Status end) {
    return end.state() == Status.State.SILENT ? 2 * (end.jobRank() % RANKS_PER_PROCESS) : 0;
  }

  private Diagnosis diagnose(List<Status> statuses) {
    BitSet late = new BitSet();
    long collective = statuses.getFirst().collective();
    boolean endIsBehind = statuses.getLast().collective() < collective;
    for (int local = 0; endIsBehind && local < context.localSize(); local++) {
      if (context.platform().words().load(context.block().collectives(local)) < collective) {
        late.set(context.node().rankOf(local));
      }
    }
    return Diagnosis.of(statuses, late);
  }

  private Optional<Position> position(int peer) {
    return call.filter(entry -> entry.number == callNumber)
        .flatMap(entry -> history.position(entry, peer));
  }

  /** The chain of waits that starts here. */
  private List<Status> statuses(long now) {
    // A thread that has asked the driver or a plugin, and had no answer, holds the job up itself.
    boolean stuck =
        now - proxyLookedAt > timeoutNanos / 2
            || (!sample.byKernel() && now - lookedAt > timeoutNanos / 2);
    boolean queued = sample.finished() < activity.issued() && !sample.byKernel();
    List<Status> elsewhere = identity.family().waitOutside(identity.name());
    if (stuck) {
      return List.of(status(Status.State.RUNNING, now));
    } else if (sample.awaited() >= 0 && !queued) {
      return WaitChain.prepend(status(Status.State.WAITING, now), chain.beyond(now));
    } else if (!elsewhere.isEmpty()) {
      return WaitChain.prepend(status(Status.State.ELSEWHERE, now), elsewhere);
    }
    boolean onDevice = queued || (sample.awaited() == Activity.DEVICE && !context.settings().cpu());
    return List.of(status(onDevice ? Status.State.ON_DEVICE : Status.State.RUNNING, now));
  }

  private Status status(Status.State state, long now) {
    List<String> lines =
        history.operations(sample.finished(), REPORTED_CALLS).stream()
            .map(Operation::toString)
            .toList();
    return new Status(
        identity.name(),
        context.rank(),
        identity.jobRank(context.rank()),
        state,
        sample.awaited(),
        call.map(History.Entry::describe)
            .orElse(
                sample.byKernel()
                    ? "the replay of a graph"
                    : "a call (" + context.failure().step() + ")"),
        call.map(entry -> entry.collective).orElse(0L),
        Math.min(Status.NEVER, now - advancedAt),
        lines);
  }
}
