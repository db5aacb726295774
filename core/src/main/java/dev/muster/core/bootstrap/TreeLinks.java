package dev.muster.core.bootstrap;

import dev.muster.core.context.JoinContext;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Owner;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Listener;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Poller;
import dev.muster.core.wire.Secret;
import dev.muster.core.wire.Tcp;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A rank's connections in the tree, and what it does with them while the tree still grows. */
final class TreeLinks {
  /** The most children that a rank has. */
  static final int FAN_OUT = 8;

  final JoinContext context;
  final Poller poller;
  final Secret secret;
  final JoinDeadline deadline;
  final Owner owner;
  final NavigableMap<Integer, Channel> children = new TreeMap<>();

  /** Ranks that have finished first, and connected to this one for the control loop. */
  final Map<Integer, Channel> early = new TreeMap<>();

  private Map.@Nullable Entry<Integer, Channel> parent;
  private Optional<Listener> listener = Optional.empty();

  TreeLinks(JoinContext context, Poller poller, Secret secret, JoinDeadline deadline, Owner owner) {
    this.context = context;
    this.poller = poller;
    this.secret = secret;
    this.deadline = deadline;
    this.owner = owner;
  }

  Deadline deadline() {
    return deadline.current();
  }

  /**
   * Opens the listener at which this rank's children connect, and later any rank that waits for it.
   *
   * @param everywhere whether to listen at every address, and not only at {@code ip}
   */
  Message.Location listen(String node, String ip, boolean everywhere, Owner.Part part) {
    Platform platform = context.platform();
    int socket =
        everywhere
            ? Tcp.listenEverywhere(platform, 0, part)
            : Tcp.listen(platform, new Endpoint.Inet(ip, 0), part);
    Listener opened = new Listener(context, poller, secret, socket, context.rank());
    listener = Optional.of(opened);
    part.owner()
        .push(
            () -> {
              listener = Optional.empty();
              opened.drop();
            });
    return new Message.Location(node, ip, platform.sockets().localEndpoint(socket).port());
  }

  Optional<Listener> listener() {
    return listener;
  }

  void setParent(int rank, Channel channel) {
    parent = Map.entry(rank, channel.allowFrames(Channel.MAX_TREE_FRAME));
  }

  Optional<Map.Entry<Integer, Channel>> parent() {
    return Optional.ofNullable(parent);
  }

  void adopt(int rank, Channel channel) {
    owner.push(channel::close);
    children.put(rank, channel.allowFrames(Channel.MAX_TREE_FRAME));
  }

  /**
   * Hears the children, before they have the directory. One whose time is up runs {@code expired}.
   */
  void hearChildren(Runnable expired) {
    children.forEach(
        (rank, channel) -> {
          for (Message message = channel.next(); message != null; message = channel.next()) {
            if (message instanceof Message.Failed failed) {
              context.failure().fail(failed.origin());
            } else if (message instanceof Message.Expired) {
              channel.send(message);
              expired.run();
            }
          }
          if (channel.hasEnded()) {
            context.failure().fail(JoinFailures.death(rank));
          }
        });
  }

  /** Tells the neighbours of the job's failure, and lets go of them. */
  void tellFailure() {
    List<Channel> all = new ArrayList<>(children.values());
    parent().ifPresent(up -> all.add(up.getValue()));
    poller.dismiss(all, failed());
    children.clear();
    parent = null;
  }

  Message.Failed failed() {
    return new Message.Failed(context.failure().origin().orElseThrow(), false);
  }
}
