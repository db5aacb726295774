package dev.muster.core.rank;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.PendingJoin;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.bootstrap.IdServer;
import dev.muster.core.context.Identity;
import dev.muster.core.context.JoinContext;
import dev.muster.core.device.Gpus;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.platform.Platform;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;

/** A backend's sessions, from their start until nothing is left of them. */
public final class Sessions {
  private final Platform platform;
  private final Guard guard;
  private final Gpus gpus;
  private final Owner own = new Owner();
  private final List<Session> sessions = new ArrayList<>();
  private final List<PendingJoin> pending = new ArrayList<>();
  private final List<IdServer> idServers = new ArrayList<>();
  private boolean closed;

  public Sessions(Platform platform) {
    this.platform = platform;
    this.guard = new Guard(platform.tasks());
    this.gpus = new Gpus(platform);
    gpus.holdFor(own);
  }

  public Gpus gpus() {
    return gpus;
  }

  /** A new session, which the caller must take out of its first call. */
  public Session open(Settings settings, Identity identity, int rank, int ranks) {
    List<Session> gone = snapshot().stream().filter(Session::isGone).toList();
    return guard.get(
        () -> {
          requireOpen();
          sessions.removeAll(gone);
          Session session =
              new Session(JoinContext.of(platform, settings, identity, rank, ranks), gpus);
          sessions.add(session);
          return session;
        });
  }

  public void track(PendingJoin join) {
    guard.change(
        () -> {
          requireOpen();
          pending.add(join);
        });
  }

  /** Starts the server of an id, which ends with the backend at the latest. */
  public UniqueId serve(JoinContext context, UniqueId plain, String ip) {
    guard.get(() -> List.copyOf(idServers)).stream()
        .filter(server -> server.endsWithin(Duration.ZERO))
        .forEach(server -> guard.change(() -> idServers.remove(server)));
    return guard.get(
        () -> {
          requireOpen();
          return IdServer.start(context, plain, ip, idServers::add);
        });
  }

  public void forget(PendingJoin join) {
    guard.change(() -> pending.remove(join));
  }

  public boolean awaitReleased(Deadline deadline) throws InterruptedException {
    return awaitReleased(snapshot(), deadline);
  }

  /** Closes sessions together, waits for what they lent each other, and gives the refusals. */
  public List<RuntimeException> closeAll(List<Session> all) {
    all.forEach(Session::beginClose);
    Deadline deadline = Deadline.after(platform.tasks(), Session.CLOSE_TIME);
    var _ = Interrupts.deferred(() -> awaitReleased(all, deadline));
    return all.stream().flatMap(session -> session.takeRefusals().stream()).toList();
  }

  public void close() {
    if (!guard.get(this::markClosed)) {
      return;
    }
    guard.get(() -> List.copyOf(pending)).forEach(join -> own.push(join::close));
    idServers.forEach(IdServer::stop);
    idServers.forEach(server -> server.endsWithin(Session.CLOSE_TIME));
    List<RuntimeException> refusals = new ArrayList<>(closeAll(snapshot()));
    own.unwind();
    refusals.addAll(own.takeRefusals());
    Failures.report(refusals, OptionalInt.empty());
  }

  private boolean markClosed() {
    boolean wasOpen = !closed;
    closed = true;
    return wasOpen;
  }

  private void requireOpen() {
    if (closed) {
      throw new MusterException(
          Result.INVALID_USAGE, Failure.JOINING, "the backend is closed", "Open a new one.");
    }
  }

  private List<Session> snapshot() {
    return guard.get(() -> List.copyOf(sessions));
  }

  private static boolean awaitReleased(List<Session> all, Deadline deadline)
      throws InterruptedException {
    for (Session session : all) {
      if (!session.awaitReleased(deadline)) {
        return false;
      }
    }
    return true;
  }
}
