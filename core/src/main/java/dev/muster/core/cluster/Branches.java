package dev.muster.core.cluster;

import dev.muster.Communicator;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.control.Poller;
import dev.muster.core.rendezvous.Rendezvous;
import dev.muster.core.rendezvous.Secret;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.platform.PlatformException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A rank's connections in the tree, and what it does with them while the tree still grows. */
final class Branches {
  static final String STEP = "joining";

  /** Room for the roster, and for an all-gather of the largest size. */
  static final int MAX_FRAME = 2 * Communicator.MAX_GATHER_TOTAL_BYTES;

  /** How long a failure may queue behind other data. Close waits longer. */
  private static final Duration SENDING_TIME = Duration.ofSeconds(3);

  final Job job;
  final Poller poller;
  final Secret secret;
  final Owner owner;
  final int self;
  final NavigableMap<Integer, Channel> children = new TreeMap<>();
  private final Deadline joinDeadline;
  private @Nullable Deadline lingerDeadline;
  private Map.@Nullable Entry<Integer, Channel> parent;

  Branches(Job job, Poller poller, Secret secret, Deadline joinDeadline, Owner owner) {
    this.job = job;
    this.poller = poller;
    this.secret = secret;
    this.joinDeadline = joinDeadline;
    this.owner = owner;
    this.self = job.members().self();
  }

  /** The join's deadline; or, from the moment that it has failed, the end of lingering. */
  Deadline deadline() {
    if (lingerDeadline == null && job.hasFailed()) {
      lingerDeadline =
          job.after(job.isCancelled() ? Job.ANSWER_TIME : Rendezvous.LINGER).orSooner(joinDeadline);
    }
    return lingerDeadline != null ? lingerDeadline : joinDeadline;
  }

  void setParent(int rank, Channel channel) {
    parent = Map.entry(rank, channel.allowFrames(MAX_FRAME));
  }

  Optional<Map.Entry<Integer, Channel>> parent() {
    return Optional.ofNullable(parent);
  }

  void adopt(int rank, Channel channel) {
    owner.push(channel::close);
    children.put(rank, channel.allowFrames(MAX_FRAME));
  }

  /** The parent and the children, by rank. */
  NavigableMap<Integer, Channel> all() {
    NavigableMap<Integer, Channel> all = new TreeMap<>(children);
    parent().ifPresent(up -> all.put(up.getKey(), up.getValue()));
    return all;
  }

  /** Hears the children, before they have the roster. One whose time is up runs {@code expired}. */
  void hearChildren(Runnable expired) {
    children.forEach(
        (rank, channel) -> {
          for (Message message = channel.next(); message != null; message = channel.next()) {
            if (message instanceof Message.Failed failed) {
              job.fail(failed.failure());
            } else if (message instanceof Message.Expired) {
              channel.send(message);
              expired.run();
            }
          }
          if (channel.hasEnded()) {
            job.fail(Failures.death(rank, STEP));
          }
        });
  }

  /** Tells the neighbours of the job's failure, and lets go of them. */
  void tellFailure() {
    poller.dismiss(all().values(), failed());
    children.clear();
    parent = null;
  }

  /**
   * As {@link #tellFailure}, once the tree carries data. Closing with bytes unread, or before the
   * last have come, resets the connection and drops what is still to be delivered, so the neighbour
   * would blame this rank. Each therefore gets a moment to answer with the failure, or to hang up.
   */
  void relayFailure() {
    List<Channel> unanswered = new ArrayList<>(all().values());
    Deadline sent = job.after(SENDING_TIME);
    Deadline answered = job.after(Job.ANSWER_TIME);
    for (Channel channel : unanswered) {
      // Where sending is slow to fail, the last would hear of nothing long after the first.
      if (!answered.hasPassed()) {
        channel.trySend(failed());
      }
    }
    while (true) {
      unanswered.removeIf(this::closeIfAnswered);
      if (unanswered.stream().anyMatch(Channel::hasUnsent)) {
        answered = job.after(Job.ANSWER_TIME).orSooner(sent);
      }
      if (unanswered.isEmpty() || answered.hasPassed()) {
        return;
      }
      try {
        poller.exchange(unanswered, answered.remainingNanos());
      } catch (PlatformException e) {
        job.log().info("while passing on a failure: " + e.getMessage());
      }
    }
  }

  private boolean closeIfAnswered(Channel channel) {
    Message message = channel.next();
    while (message != null && !(message instanceof Message.Failed)) {
      message = channel.next();
    }
    boolean answered = message != null || channel.hasEnded();
    if (answered) {
      owner.release(channel::close);
    }
    return answered;
  }

  Message.Failed failed() {
    return new Message.Failed(job.origin().orElseThrow(), false);
  }
}
