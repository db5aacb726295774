package dev.muster.core;

import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.UniqueId;
import dev.muster.core.cluster.Cluster;
import dev.muster.core.cluster.Root;
import dev.muster.core.cluster.Tcp;
import dev.muster.core.control.Board;
import dev.muster.core.control.Job;
import dev.muster.core.control.Members;
import dev.muster.core.rank.BringUp;
import dev.muster.core.rank.Session;
import dev.muster.core.rendezvous.Rendezvous;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Deadline;
import dev.muster.platform.Platform;
import java.util.Optional;

/** Takes one rank from good arguments to a communicator, or undoes all of it. */
record Joiner(Platform platform, Sessions sessions) {
  /** With a {@code listener}, which this takes over, rank 0 is listening at the root already. */
  Communicator join(
      UniqueId id,
      int rank,
      int ranks,
      Settings settings,
      Optional<Root> root,
      Optional<Tcp.Listener> listener) {
    Deadline deadline = Deadline.after(platform.tasks(), settings.timeout());
    Session session =
        sessions.open(
            settings,
            root.isPresent() ? Members.alone(rank, ranks) : Members.all(rank, ranks),
            deadline);
    Job job = session.job();
    Optional<Communicator> communicator = Optional.empty();
    try {
      Optional<Cluster> cluster =
          root.map(address -> session.joinCluster(address, id, listener, deadline));
      session.start(
          poller ->
              cluster.map(Cluster::awaitRoster).orElse(true)
                  ? new Rendezvous(job, poller, id, deadline)
                      .meet(session.sockets(), session.foundation())
                  : Optional.empty());
      BringUp bringUp =
          new BringUp(
              session,
              sessions.gpus(),
              (processor, owner) ->
                  processor.pin(job.board().address(), Board.bytes(job.size()), owner),
              false);
      while (communicator.isEmpty()) {
        communicator = bringUp.advance();
      }
    } catch (RuntimeException e) {
      MusterException failure = job.fail(e);
      session.exit();
      session.close().forEach(failure::addSuppressed);
      throw failure;
    }
    session.exit();
    return communicator.get();
  }
}
