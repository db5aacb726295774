package dev.muster.core.bootstrap;

import dev.muster.Backend;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.context.JoinContext;
import dev.muster.core.support.Deadline;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Directory;
import dev.muster.core.wire.Listener;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Tcp;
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
final class TreeServer {
  private final TreeLinks links;
  private final JoinContext context;
  private final Listener listener;
  private final boolean everywhere;
  private final Map<Integer, Message.Location> locations = new TreeMap<>();
  private final List<Integer> arrivals = new ArrayList<>();

  /** Those who have a parent, and have not yet said that they have reached it. */
  private final Map<Integer, Channel> linking = new TreeMap<>();

  private final BitSet expected = new BitSet();
  private final String node;
  private String ownIp;
  private boolean leaving;

  TreeServer(TreeLinks links, int socket, String node) {
    this.links = links;
    this.context = links.context;
    this.node = node;
    this.listener = new Listener(context, links.poller, links.secret, socket, 0);
    links.owner.push(listener::drop);
    links.owner.push(() -> linking.values().forEach(Channel::close));
    String own = context.platform().sockets().localEndpoint(socket).ip();
    this.everywhere = own.equals("::") || own.equals("0.0.0.0");
    this.ownIp = everywhere ? "127.0.0.1" : own;
    arrivals.add(0);
    expected.set(1, context.size());
  }

  /** Without a result, the job has failed and all who could be told have been. */
  Optional<Directory> run() {
    try {
      // The root's port is given up once all have come, for the next job or generation.
      locations.put(0, links.listen(node, ownIp, everywhere, links.owner.part()));
      gather();
    } catch (RuntimeException e) {
      var _ = context.failure().fail(e);
      // With luck the error does not come again, and latecomers hear of it.
      gather();
    }
    listener.turnAway();
    if (context.failure().hasFailed()) {
      tell();
      return Optional.empty();
    }
    locations.computeIfPresent(0, (_, own) -> new Message.Location(node, ownIp, own.port()));
    Directory directory = Directory.of(List.copyOf(locations.values()));
    if (directory.table().largestNode() > Backend.MAX_RANKS) {
      throw new MusterException(
          Result.UNSUPPORTED_DEVICE_COUNT,
          NodeBootstrap.STEP,
          "one host has " + directory.table().largestNode() + " ranks",
          "Start at most " + Backend.MAX_RANKS + " on each.");
    }
    return Optional.of(directory);
  }

  private void gather() {
    // Even a cancelled root lingers a little, since latecomers have nobody else to ask.
    while (!leaving) {
      if (context.failure().hasFailed()) {
        tell();
      }
      if (expected.isEmpty()) {
        return;
      }
      Deadline deadline = links.deadline();
      links.deadline.warnIfLate(() -> expected);
      List<Channel> channels = new ArrayList<>(links.children.values());
      channels.addAll(linking.values());
      listener.listen(channels, deadline, this::admit);
      links.hearChildren(this::expire);
      List.copyOf(linking.keySet()).forEach(this::hearLinking);
      if (deadline.hasPassed()) {
        expire();
      }
    }
  }

  private void tell() {
    context.failure().origin().orElseThrow().failure().culprit().ifPresent(expected::clear);
    linking.keySet().forEach(expected::clear);
    links.poller.dismiss(linking.values(), links.failed());
    linking.clear();
    links.tellFailure();
  }

  private void admit(Message.Claim claim, Channel channel) {
    ClaimCheck check = new ClaimCheck(context, links.poller, 0, context.size());
    if (check.turnsAway(claim, channel, this::leaveWith)) {
      return;
    }
    check.check(claim, rank -> expected.get(rank) && !linking.containsKey(rank));
    if (context.failure().hasFailed()) {
      if (check.isInRange(claim)) {
        expected.clear(claim.rank());
      }
      links.poller.dismiss(List.of(channel), links.failed());
    } else {
      place(claim.rank(), claim, channel);
    }
  }

  private void place(int rank, Message.Claim claim, Channel channel) {
    linking.put(rank, channel);
    locations.put(rank, claim.location().orElseThrow());
    int parent = arrivals.get((arrivals.size() - 1) / TreeLinks.FAN_OUT);
    arrivals.add(rank);
    if (Tcp.isLoopback(ownIp)) {
      ownIp = channel.localEndpoint().ip();
    }
    channel.send(new Message.Parent(parent, Objects.requireNonNull(locations.get(parent))));
    if (parent == 0) {
      linking.remove(rank);
      expected.clear(rank);
      links.adopt(rank, channel);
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
      context.failure().fail(failed.origin());
    } else if (channel.hasEnded()) {
      context.failure().fail(JoinFailures.death(rank));
    }
  }

  private void expire() {
    if (!expected.isEmpty()) {
      leaveWith(JoinFailures.missingAtRoot(expected, context.settings().timeout()));
    }
  }

  private void leaveWith(Failure failure) {
    context.failure().fail(failure);
    leaving = true;
  }
}
