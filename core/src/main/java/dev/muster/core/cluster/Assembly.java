package dev.muster.core.cluster;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.control.Job;
import dev.muster.core.rendezvous.JoinDeadline;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Phrases;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Takes one rank into the tree: rank 0 as its root, and every other by calling until it answers.
 */
final class Assembly {
  private static final long LONGEST_PAUSE_NANOS = 250_000_000;

  private final Branches branches;
  private final Job job;
  private final Root root;
  private final OptionalInt listener;
  private final Owner.Part door;
  private List<String> addresses = List.of();
  private boolean over;

  /** With a {@code listener}, which {@code door} owns, rank 0 is listening already. */
  Assembly(Branches branches, Root root, OptionalInt listener, Owner.Part door) {
    this.branches = branches;
    this.job = branches.job;
    this.root = root;
    this.listener = listener;
    this.door = door;
  }

  /** Without a result, the job has failed. */
  Optional<Roster> assemble() {
    String node = "";
    try {
      node = Nodes.key(job.platform(), job.settings(), branches.self);
    } catch (RuntimeException e) {
      var _ = job.fail(e);
    }
    Deadline portFree = job.after(JoinDeadline.LINGER.multipliedBy(2));
    for (long pause = 1_000_000; ; pause = Math.min(2 * pause, LONGEST_PAUSE_NANOS)) {
      Optional<Roster> roster = takeTurn(node);
      if (over) {
        return roster;
      } else if (branches.self == 0 && portFree.hasPassed()) {
        throw new MusterException(
            Result.SYSTEM_ERROR,
            Branches.STEP,
            "another program listens at the root's port, " + root.port(),
            "Stop it, or give the job another port.");
      } else if (job.isCancelled() || branches.deadline().hasPassed()) {
        job.fail(unreachableRoot());
        return Optional.empty();
      }
      branches.poller.pause(Math.min(pause, branches.deadline().remainingNanos()));
    }
  }

  private Optional<Roster> takeTurn(String node) {
    // The name may be given out only once the root's host is up.
    addresses =
        branches.self != 0 || root.isLocal()
            ? job.platform().sockets().resolve(root.host())
            : addresses;
    OptionalInt listening = branches.self == 0 ? listen() : OptionalInt.empty();
    if (listening.isPresent()) {
      over = true;
      try (door) {
        return new Registrar(branches, listening.getAsInt(), node).register();
      }
    }
    // Rank 0 calls too if its port is taken, since a second rank 0 or an older job may have it.
    for (String ip : addresses.isEmpty() && branches.self == 0 ? List.of("127.0.0.1") : addresses) {
      Recruit recruit = new Recruit(branches, root, new Endpoint.Inet(ip, root.port()), node);
      Optional<Roster> roster = recruit.enlist();
      if (recruit.hasClaimed()) {
        over = true;
        return roster;
      }
    }
    return Optional.empty();
  }

  private OptionalInt listen() {
    Platform platform = job.platform();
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
                  door)
              : Tcp.listenEverywhere(platform, root.port(), door));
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
        Branches.STEP,
        "rank 0 never came: "
            + (addresses.isEmpty()
                ? root.host() + " does not resolve"
                : "nothing with this id answers at " + root)
            + " (waited "
            + Phrases.of(job.settings().timeout())
            + ")",
        "Start rank 0 on that host with the same id, open the port in its firewall, or raise MUSTER_TIMEOUT.");
  }
}
