package dev.muster.core.cluster;

import dev.muster.Failure;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Exchange;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.control.Poller;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The tree task's work once all ranks have met: it floods the first failure, beats, gathers and
 * routes. A rank that has closed goes on relaying until all have, since others may still need it.
 */
final class Tree {
  /** A time-out with no culprit. A node whose own time is about to run out may know one. */
  private record Deferred(Failure verdict, Deadline due) {}

  /** A rank that has closed holds nobody up, so it counts as furthest ahead. */
  private static final Message.Present CLOSED = new Message.Present(Long.MAX_VALUE, true);

  private final Cluster cluster;
  private final Job job;
  private final Exchange exchange;
  private final Poller poller;
  private final Roster roster;
  private final int self;

  /** The neighbours whose connections still matter. */
  private final NavigableMap<Integer, Channel> neighbours;

  private final Pulse pulse;
  private final Gathering gathering;

  /** Neighbours that have closed; those beyond which all have; and those told so of this side. */
  private final Set<Integer> left = new TreeSet<>();

  private final Set<Integer> done = new TreeSet<>();
  private final Set<Integer> toldDone = new TreeSet<>();
  private long fewestOperations = Long.MAX_VALUE;
  private boolean closed;
  private @Nullable Deferred deferred;

  /** The silence of a neighbour that had closed, which matters only if something never comes. */
  private Optional<Failure> suspicion = Optional.empty();

  Tree(Cluster cluster, Branches branches, Exchange exchange, Roster roster) {
    this.cluster = cluster;
    this.job = branches.job;
    this.exchange = exchange;
    this.poller = branches.poller;
    this.roster = roster;
    this.self = branches.self;
    this.neighbours = branches.all();
    this.pulse = new Pulse(job, neighbours.keySet(), this::presence);
    this.gathering = new Gathering(branches, cluster::deliverGathered);
  }

  /** Serves until the job fails, or all ranks have closed. */
  void serve() {
    while (true) {
      List.copyOf(neighbours.keySet()).forEach(this::read);
      for (Consumer<Tree> order = cluster.nextOrder(); order != null; order = cluster.nextOrder()) {
        order.accept(this);
      }
      if (pulse.isDue()) {
        job.activity().nudgeControlTask();
        cluster.partners().enquire().forEach(this::route);
        pulse.awaited(!closed && cluster.partners().isAwaited());
        neighbours.forEach(
            (rank, channel) -> channel.send(pulse.beatFor(rank, gathering.operation())));
        for (int rank : pulse.silent()) {
          suspicion = Optional.of(pulse.silence(rank));
          lose(rank, suspicion.get());
        }
      }
      if (deferred != null && deferred.due().hasPassed()) {
        job.fail(pulse.fading().orElse(deferred.verdict()));
      }
      if (job.hasFailed() || (closed && sayDone())) {
        return;
      }
      long untilDue = deferred == null ? Long.MAX_VALUE : deferred.due().remainingNanos();
      poller.exchange(neighbours.values(), Math.min(pulse.remainingNanos(), untilDue));
    }
  }

  void post(Message.Value value) {
    gathering.post(value);
  }

  void route(Message.Addressed message) {
    if (message.to() == self) {
      switch (message) {
        case Message.Routed routed -> cluster.deliverRouted(routed.from(), routed.bytes());
        case Message.Enquiry enquiry ->
            cluster.partners().answer(enquiry, closed).ifPresent(this::route);
        case Message.Behind behind -> cluster.partners().note(behind);
      }
    } else {
      Optional.ofNullable(neighbours.get(roster.nextHop(self, message.to())))
          .ifPresent(channel -> channel.send(message));
    }
  }

  void timeOut() {
    Failure verdict = cluster.partners().verdict().orElseGet(pulse::verdict);
    if (verdict.culprit().isPresent() || suspicion.isPresent()) {
      job.fail(verdict.culprit().isPresent() ? verdict : suspicion.get());
    } else if (deferred == null) {
      deferred = new Deferred(verdict, job.after(Job.ANSWER_TIME));
    }
  }

  void close() {
    // A rank that closes because of a failure passes on the failure, and not its leaving.
    if (job.hasFailed()) {
      return;
    }
    closed = true;
    fewestOperations = Math.min(fewestOperations, job.activity().operations());
    flood(new Message.Left(self, job.activity().operations()), self);
  }

  private Message.Present presence() {
    return closed ? CLOSED : job.activity().presence();
  }

  private void read(int rank) {
    Channel channel = Objects.requireNonNull(neighbours.get(rank));
    if (channel.takeActivity()) {
      pulse.heard(rank);
    }
    for (Message message = channel.next(); message != null; message = channel.next()) {
      switch (message) {
        case Message.Failed failed -> job.fail(failed.failure());
        case Message.Value value -> gathering.receive(rank, value);
        case Message.Addressed addressed -> route(addressed);
        case Message.Left leaving -> noteLeft(rank, leaving);
        case Message.Done _ -> done.add(rank);
        case Message.Beat beat -> {
          pulse.note(rank, beat);
          exchange.noteGathering(beat.gathering());
        }
        // A child's time can run out just as the roster is on its way.
        default -> {}
      }
    }
    if (channel.hasEnded()) {
      lose(rank, Failures.death(rank, job.step()));
    }
  }

  /** Only the earliest close decides which calls can still be made, so only that travels far. */
  private void noteLeft(int neighbour, Message.Left leaving) {
    if (leaving.rank() == neighbour) {
      left.add(neighbour);
    }
    if (leaving.operations() < fewestOperations) {
      fewestOperations = leaving.operations();
      flood(leaving, neighbour);
      exchange.noteLeaving(leaving.rank(), new Message.Leaving(leaving.operations()));
    }
  }

  private void lose(int rank, Failure unlessItHadLeft) {
    if (left.contains(rank)) {
      neighbours.remove(rank);
      pulse.forget(rank);
    } else {
      job.fail(unlessItHadLeft);
    }
  }

  private void flood(Message message, int except) {
    neighbours.forEach(
        (rank, channel) -> {
          if (rank != except) {
            channel.send(message);
          }
        });
  }

  /** Tells each neighbour once all on this side of it have closed, and says whether all have. */
  private boolean sayDone() {
    List<Integer> busy = neighbours.keySet().stream().filter(rank -> !done.contains(rank)).toList();
    neighbours.forEach(
        (rank, channel) -> {
          if ((busy.isEmpty() || busy.equals(List.of(rank))) && toldDone.add(rank)) {
            channel.send(new Message.Done());
          }
        });
    return busy.isEmpty();
  }
}
