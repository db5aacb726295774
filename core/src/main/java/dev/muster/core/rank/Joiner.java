package dev.muster.core.rank;

import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.UniqueId;
import dev.muster.core.cluster.Cluster;
import dev.muster.core.control.Board;
import dev.muster.core.control.Job;
import dev.muster.core.control.Members;
import dev.muster.core.link.Heritage;
import dev.muster.core.rendezvous.Rendezvous;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Deadline;
import dev.muster.platform.Platform;
import java.util.Optional;
import java.util.function.Consumer;

/** Takes one rank from good arguments to a communicator, or undoes all of it. */
public record Joiner(Platform platform, Sessions sessions) {
  public Communicator join(Ticket ticket) {
    return join(ticket, Optional.empty(), _ -> {});
  }

  /** Joins with the same ranks as {@code companion}, a job of this backend that shares its fate. */
  public Communicator joinBeside(Communicator companion, Ticket ticket) {
    Job other = ((RankCommunicator) companion).session().job();
    try (Tie tie = new Tie()) {
      return join(
          ticket,
          Optional.empty(),
          session -> {
            Job job = session.job();
            tie.onFailure(job, other::fail);
            // Once it is wired the job hears for itself, and others may be closing the companion.
            tie.onFailure(
                other,
                failure -> {
                  if (!job.isWired()) {
                    job.fail(failure);
                  }
                });
          });
    }
  }

  /** {@code prepare} sees the session before anything can fail in it. */
  Communicator join(Ticket ticket, Optional<Heritage> heritage, Consumer<Session> prepare) {
    Settings settings = ticket.settings();
    UniqueId id = ticket.id();
    Deadline deadline = Deadline.after(platform.tasks(), settings.timeout());
    Session session =
        sessions.open(
            settings,
            ticket.root().isPresent()
                ? Members.alone(ticket.rank(), ticket.ranks())
                : Members.all(ticket.rank(), ticket.ranks()),
            deadline);
    session.id(id);
    prepare.accept(session);
    Job job = session.job();
    Optional<Communicator> communicator = Optional.empty();
    try {
      Optional<Cluster> cluster =
          ticket
              .root()
              .map(address -> session.joinCluster(address, id, ticket.listener(), deadline));
      session.start(
          poller ->
              cluster.map(Cluster::awaitRoster).orElse(true)
                  ? new Rendezvous(job, poller, id, deadline)
                      .meet(session.sockets(), session.foundation())
                  : Optional.empty());
      BringUp bringUp =
          new BringUp(
              session,
              this,
              (processor, owner) ->
                  processor.pin(job.board().address(), Board.bytes(job.size()), owner),
              false,
              heritage);
      while (communicator.isEmpty()) {
        communicator = bringUp.advance();
      }
    } catch (RuntimeException | VirtualMachineError | LinkageError e) {
      MusterException failure = job.fail(e);
      session.exit();
      session.close().forEach(failure::addSuppressed);
      throw failure;
    }
    session.exit();
    return communicator.get();
  }
}
