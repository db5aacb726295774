package dev.muster.core.rank;

import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.core.bootstrap.JoinDeadline;
import dev.muster.core.context.FailureState;
import dev.muster.core.context.Origin;
import dev.muster.core.support.Owner;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.Optional;
import java.util.function.Consumer;

/** Takes one rank from good arguments to a communicator, or undoes all of it. */
public record Joiner(Platform platform, Sessions sessions) {
  public Communicator join(JoinRequest request) {
    return join(request, _ -> {});
  }

  /** Joins with the same ranks as {@code companion}, a job of this backend that shares its fate. */
  public Communicator joinBeside(Communicator companion, JoinRequest request) {
    FailureState other = ((RankCommunicator) companion).session.context().failure();
    Owner forwarding = new Owner();
    try {
      return join(
          request,
          session -> {
            FailureState own = session.context().failure();
            own.onFailure(() -> other.fail(own.origin().orElseThrow()), forwarding);
            // Once it has met its peers the job hears for itself, and they may be closing the
            // companion.
            other.onFailure(
                () -> {
                  if (!session.hasMetPeers()) {
                    own.fail(other.origin().orElseThrow());
                  }
                },
                forwarding);
          });
    } finally {
      forwarding.unwind();
    }
  }

  /** Goes to the other ranks only to tell them of a failure. */
  public void abort(JoinRequest request, Origin cause) {
    Session session =
        sessions.open(request.settings(), request.identity(), request.rank(), request.ranks());
    try {
      session.context().failure().fail(cause);
      session.join(request, JoinDeadline.ofAbort(session.context()));
      session.awaitBootstrap();
    } catch (PlatformException e) {
      session
          .context()
          .log()
          .always("cannot tell the other ranks of the failure: " + e.getMessage());
    } finally {
      session.calls().exit();
      var _ = session.close();
    }
  }

  /** {@code prepare} sees the session before anything can fail in it. */
  Communicator join(JoinRequest request, Consumer<Session> prepare) {
    Session session =
        sessions.open(request.settings(), request.identity(), request.rank(), request.ranks());
    Optional<Communicator> communicator = Optional.empty();
    try {
      prepare.accept(session);
      session.join(request, JoinDeadline.of(session.context()));
      BringUp bringUp =
          new BringUp(
              session,
              this,
              (processor, block, owner) -> processor.pin(block.address(), block.bytes(), owner),
              false);
      while (communicator.isEmpty()) {
        communicator = bringUp.advance();
      }
    } catch (RuntimeException | VirtualMachineError | LinkageError e) {
      MusterException failure = session.calls().fail(e);
      session.calls().exit();
      session.close().forEach(failure::addSuppressed);
      throw failure;
    }
    session.calls().exit();
    return communicator.get();
  }
}
