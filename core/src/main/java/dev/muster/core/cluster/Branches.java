package dev.muster.core.cluster;

import dev.muster.Communicator;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.control.Poller;
import dev.muster.core.rendezvous.JoinDeadline;
import dev.muster.core.rendezvous.Secret;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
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

  final Job job;
  final Poller poller;
  final Secret secret;
  final Owner owner;
  final int self;
  final NavigableMap<Integer, Channel> children = new TreeMap<>();
  private final JoinDeadline deadline;
  private Map.@Nullable Entry<Integer, Channel> parent;

  Branches(Job job, Poller poller, Secret secret, Deadline joinDeadline, Owner owner) {
    this.job = job;
    this.poller = poller;
    this.secret = secret;
    this.deadline = new JoinDeadline(job, joinDeadline, true);
    this.owner = owner;
    this.self = job.members().self();
  }

  Deadline deadline() {
    return deadline.current();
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

  Message.Failed failed() {
    return new Message.Failed(job.origin().orElseThrow(), false);
  }
}
