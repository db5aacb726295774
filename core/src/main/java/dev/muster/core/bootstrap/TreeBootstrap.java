package dev.muster.core.bootstrap;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.context.JoinContext;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Phrases;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Directory;
import dev.muster.core.wire.Listener;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Poller;
import dev.muster.core.wire.Root;
import dev.muster.core.wire.RootSocket;
import dev.muster.core.wire.Secret;
import dev.muster.core.wire.Tcp;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Takes one rank into the tree: rank 0 as its root, and every other by trying until that answers.
 */
public final class TreeBootstrap {
  private static final long LONGEST_PAUSE_NANOS = 250_000_000;

  /** A rank's place in the finished tree. */
  public record Tree(
      Directory directory,
      Optional<Map.Entry<Integer, Channel>> parent,
      Map<Integer, Channel> children,
      Map<Integer, Channel> early,
      Listener listener) {}

  private final TreeLinks links;
  private final JoinContext context;
  private final Root root;
  private final OptionalInt listener;
  private final Owner.Part listening;
  private List<String> addresses = List.of();
  private boolean over;

  /**
   * Prepares to join.
   *
   * @param open the root's socket, if this is rank 0 and it listens already. {@code sockets} owns
   *     it
   */
  public TreeBootstrap(
      JoinContext context,
      Poller poller,
      Secret secret,
      JoinDeadline deadline,
      Root root,
      Optional<RootSocket> open,
      Owner sockets) {
    this.links = new TreeLinks(context, poller, secret, deadline, sockets);
    this.context = context;
    this.root = root;
    this.listener = open.stream().mapToInt(RootSocket::socket).findFirst();
    this.listening = open.map(RootSocket::part).orElseGet(sockets::part);
  }

  /** Without a result, the job has failed. */
  public Optional<Tree> join() {
    return awaitDirectory()
        .map(
            directory -> {
              Channel.sendToAll(links.children.values(), new Message.Complete(directory.toBytes()));
              return new Tree(
                  directory,
                  links.parent(),
                  links.children,
                  links.early,
                  links.listener().orElseThrow());
            });
  }

  private Optional<Directory> awaitDirectory() {
    String node = "";
    try {
      node = NodeIdentity.key(context.platform(), context.settings(), context.rank());
    } catch (RuntimeException e) {
      var _ = context.failure().fail(e);
    }
    Deadline portFree = context.after(JoinDeadline.LINGER.multipliedBy(2));
    for (long pause = 1_000_000; ; pause = Math.min(2 * pause, LONGEST_PAUSE_NANOS)) {
      Optional<Directory> directory = takeTurn(node);
      if (over) {
        return directory;
      } else if (context.rank() == 0 && portFree.hasPassed()) {
        throw new MusterException(
            Result.SYSTEM_ERROR,
            NodeBootstrap.STEP,
            "another program listens at the root's port, " + root.port(),
            "Stop it, or give the job another port.");
      } else if (context.failure().isCancelled() || links.deadline().hasPassed()) {
        context.failure().fail(unreachableRoot());
        return Optional.empty();
      }
      links.deadline.warnIfLate(() -> BitSet.valueOf(new long[] {1}));
      links.poller.pause(Math.min(pause, links.deadline().remainingNanos()));
    }
  }

  private Optional<Directory> takeTurn(String node) {
    // The name may be given out only once the root's host is up.
    addresses =
        context.rank() != 0 || root.isLocal()
            ? context.platform().sockets().resolve(root.host())
            : addresses;
    OptionalInt socket = context.rank() == 0 ? listen() : OptionalInt.empty();
    if (socket.isPresent()) {
      over = true;
      try (listening) {
        return new TreeServer(links, socket.getAsInt(), node).run();
      }
    }
    // Rank 0 connects too if its port is taken, since a second rank 0 or an older job may have it.
    for (String ip :
        addresses.isEmpty() && context.rank() == 0 ? List.of("127.0.0.1") : addresses) {
      TreeClient client = new TreeClient(links, root, new Endpoint.Inet(ip, root.port()), node);
      Optional<Directory> directory = client.run();
      if (client.hasClaimed()) {
        over = true;
        return directory;
      }
    }
    return Optional.empty();
  }

  private OptionalInt listen() {
    Platform platform = context.platform();
    try {
      if (listener.isPresent()) {
        return listener;
      }
      return OptionalInt.of(
          root.isLocal()
              ? Tcp.listen(
                  platform,
                  new Endpoint.Inet(
                      addresses.isEmpty() ? "127.0.0.1" : addresses.getFirst(), root.port()),
                  listening)
              : Tcp.listenEverywhere(platform, root.port(), listening));
    } catch (PlatformException e) {
      if (e.is(Errno.EADDRINUSE)) {
        return OptionalInt.empty();
      }
      throw e;
    }
  }

  private Failure unreachableRoot() {
    return Failures.by(
        0,
        Result.TIMEOUT,
        NodeBootstrap.STEP,
        "rank 0 never came: "
            + (addresses.isEmpty()
                ? root.host() + " does not resolve"
                : "nothing with this id answers at " + root)
            + " (waited "
            + Phrases.of(context.settings().timeout())
            + ")",
        "Start rank 0 on that host with the same id, open the port in its firewall, or raise MUSTER_TIMEOUT.");
  }
}
