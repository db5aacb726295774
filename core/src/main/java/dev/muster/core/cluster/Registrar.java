package dev.muster.core.cluster;

import dev.muster.Backend;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.rendezvous.Doorkeeper;
import dev.muster.core.rendezvous.Reception;
import dev.muster.core.rendezvous.Refusals;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.platform.Endpoint;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Rank 0's part in growing the tree. It gives each newcomer a parent and hangs up once the two are
 * connected, so it never holds a connection to every rank.
 */
final class Registrar {
  private final Branches branches;
  private final Job job;
  private final Doorkeeper door;
  private final int port;
  private final Map<Integer, Message.Whereabouts> whereabouts = new TreeMap<>();
  private final List<Integer> arrivals = new ArrayList<>();

  /** Those who have a parent, and have not yet said that they have reached it. */
  private final Map<Integer, Channel> linking = new TreeMap<>();

  private final BitSet expected = new BitSet();
  private final String node;
  private String ownIp;
  private boolean leaving;

  Registrar(Branches branches, int listener, String node) {
    this.branches = branches;
    this.job = branches.job;
    this.node = node;
    this.door = new Doorkeeper(job, branches.poller, branches.secret, listener, 0);
    branches.owner.push(door::drop);
    branches.owner.push(() -> linking.values().forEach(Channel::close));
    Endpoint.Inet own = job.platform().sockets().localEndpoint(listener);
    this.port = own.port();
    this.ownIp = Tcp.isLoopback(own.ip()) ? own.ip() : "127.0.0.1";
    arrivals.add(0);
    expected.set(1, job.members().total());
  }

  /** Without a result, the job has failed and all who could be told have been. */
  Optional<Roster> register() {
    try {
      gather();
    } catch (RuntimeException e) {
      var _ = job.fail(e);
      // With luck the error does not come again, and latecomers hear of it.
      gather();
    }
    door.turnAway();
    if (job.hasFailed()) {
      tell();
      return Optional.empty();
    }
    whereabouts.put(0, new Message.Whereabouts(node, ownIp, port));
    Roster roster = Roster.of(List.copyOf(whereabouts.values()), arrivals);
    if (roster.largestNode() > Backend.MAX_RANKS) {
      throw new MusterException(
          Result.UNSUPPORTED_DEVICE_COUNT,
          Branches.STEP,
          "one host has " + roster.largestNode() + " ranks",
          "Start at most " + Backend.MAX_RANKS + " on each.");
    }
    return Optional.of(roster);
  }

  private void gather() {
    // Even a cancelled root lingers a little, since latecomers have nobody else to ask.
    while (!leaving) {
      if (job.hasFailed()) {
        tell();
      }
      if (expected.isEmpty()) {
        return;
      }
      Deadline deadline = branches.deadline();
      List<Channel> channels = new ArrayList<>(branches.children.values());
      channels.addAll(linking.values());
      door.listen(channels, deadline, this::admit);
      branches.hearChildren(this::expire);
      List.copyOf(linking.keySet()).forEach(this::hearLinking);
      if (deadline.hasPassed()) {
        expire();
      }
    }
  }

  private void tell() {
    job.origin().orElseThrow().culprit().ifPresent(expected::clear);
    linking.keySet().forEach(expected::clear);
    branches.poller.dismiss(linking.values(), branches.failed());
    linking.clear();
    branches.tellFailure();
  }

  private void admit(Message.Claim claim, Channel channel) {
    Reception reception = new Reception(job, branches.poller, 0, job.members().total());
    if (reception.turnsAway(claim, channel, this::leaveWith)) {
      return;
    }
    reception.check(claim, rank -> expected.get(rank) && !linking.containsKey(rank));
    if (job.hasFailed()) {
      if (reception.isInRange(claim)) {
        expected.clear(claim.rank());
      }
      branches.poller.dismiss(List.of(channel), branches.failed());
    } else {
      place(claim.rank(), claim, channel);
    }
  }

  private void place(int rank, Message.Claim claim, Channel channel) {
    linking.put(rank, channel);
    whereabouts.put(rank, claim.whereabouts().orElseThrow());
    int parent = arrivals.get(Roster.parentPlace(arrivals.size()));
    arrivals.add(rank);
    if (Tcp.isLoopback(ownIp)) {
      ownIp = channel.localEndpoint().ip();
    }
    channel.send(
        new Message.Parent(
            parent, whereabouts.getOrDefault(parent, new Message.Whereabouts(node, ownIp, port))));
    if (parent == 0) {
      linking.remove(rank);
      expected.clear(rank);
      branches.adopt(rank, channel);
    }
  }

  private void hearLinking(int rank) {
    Channel channel = Objects.requireNonNull(linking.get(rank));
    Message message = channel.next();
    if (message instanceof Message.Linked) {
      linking.remove(rank);
      expected.clear(rank);
      channel.close();
    } else if (message instanceof Message.Failed failed) {
      job.fail(failed.failure());
    } else if (channel.hasEnded()) {
      job.fail(Failures.death(rank, Branches.STEP));
    }
  }

  private void expire() {
    if (!expected.isEmpty()) {
      leaveWith(Refusals.missingAtRoot(expected, job.settings().timeout()));
    }
  }

  private void leaveWith(Failure failure) {
    job.fail(failure);
    leaving = true;
  }
}
