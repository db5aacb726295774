package dev.muster.core.bootstrap;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.context.ControlBlock;
import dev.muster.core.context.FailureState;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.NodeRanks;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Phrases;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Poller;
import dev.muster.core.wire.Secret;
import dev.muster.platform.Sockets;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/**
 * One rank's way to the others of its node, on its control task.
 *
 * <p>Whoever first takes the job's socket name is the {@link NodeServer}, and the rest are {@link
 * NodeClient}s. So no rank is special, and the server knows exactly who never came. A rank that
 * knows of a failure still comes, for a short while, so that the others need not wait out their
 * deadlines. Claims go by local ranks.
 */
public final class NodeBootstrap {
  static final String STEP = Failure.JOINING;

  /** The server's name. The names are the same in every version, so that versions can meet. */
  static final String SERVER = "door";

  /** How many later generations a straggler looks for. */
  private static final int GENERATIONS_AHEAD = 4;

  /** How one turn as server or client ended. */
  sealed interface Outcome {}

  /**
   * The rank has met the others.
   *
   * @param peers a socket to each, by local rank
   * @param server the local rank that handed them out
   */
  public record Connected(Map<Integer, Channel> peers, ControlBlock block, int server)
      implements Outcome {}

  enum Unconnected implements Outcome {
    /** The server has gone; look for the next. */
    AGAIN,
    /** The job has failed, and there is nobody left for this rank to tell. */
    OVER
  }

  final JoinContext context;
  final NodeRanks node;
  final Poller poller;
  final Secret secret;
  final JoinDeadline deadline;
  private final FailureState failure;
  private final SocketNames names;
  private boolean isDuplicate;

  /** With {@code inTree}, all ranks have already met at a root. */
  public NodeBootstrap(
      JoinContext context,
      NodeRanks node,
      Poller poller,
      Secret secret,
      JoinDeadline deadline,
      boolean inTree) {
    this.context = context;
    this.failure = context.failure();
    this.node = node;
    this.poller = poller;
    this.secret = secret;
    this.deadline = inTree ? deadline.withinTree() : deadline;
    this.names =
        new SocketNames(
            context.platform(),
            context.settings().socketDirectory(),
            secret.publicName(node.rankOf(0)),
            this::poll);
  }

  /**
   * Meets the other ranks. Without a result, the job has failed.
   *
   * @param lock gets the name that shows this rank to be taken
   * @param sockets gets the channels
   * @param memory gets the control block
   */
  public Optional<Connected> meet(Owner lock, Owner sockets, Owner memory) {
    try {
      if (names.hold(rankLock(context.settings().generation()), lock) == Sockets.NONE) {
        isDuplicate = true;
        failure.fail(JoinFailures.duplicate(context.rank()));
      }
      return takeTurns(sockets, memory);
    } catch (RuntimeException e) {
      var _ = failure.fail(e);
    }
    try {
      return takeTurns(sockets, memory);
    } catch (RuntimeException unableToTell) {
      return Optional.empty();
    }
  }

  /** Whether another holds this rank, and so must be told too. */
  boolean isDuplicate() {
    return isDuplicate;
  }

  /** Whether this rank's place in a later generation is taken. */
  boolean isSuperseded() {
    long generation = context.settings().generation();
    return IntStream.rangeClosed(1, GENERATIONS_AHEAD)
        .anyMatch(ahead -> names.isHeld(rankLock(generation + ahead)));
  }

  /** The time-out for a server that has not said who it is. */
  Failure silentServer() {
    for (int local = 0; local < node.size(); local++) {
      if (keepsServerLock(local)) {
        return JoinFailures.silence(context, node.rankOf(local));
      }
    }
    return new Failure(
        Result.TIMEOUT,
        OptionalInt.empty(),
        STEP,
        "whatever holds this id's socket did not answer as a rank within "
            + Phrases.of(context.settings().timeout()),
        Optional.empty(),
        "Make a new id, and look for stopped processes of an earlier job.");
  }

  /** A rank that only tries to be the server holds its lock too, but for a moment. */
  private boolean keepsServerLock(int local) {
    if (!names.isHeld(serverLock(local))) {
      return false;
    }
    Interrupts.sleep(context.platform().tasks(), JoinContext.TICK.toNanos() / 3);
    return names.isHeld(serverLock(local));
  }

  private String rankLock(long generation) {
    return "seat-" + generation + "-" + node.localRank();
  }

  private static String serverLock(int local) {
    return "host-" + local;
  }

  private Optional<Connected> takeTurns(Owner sockets, Owner memory) {
    for (long pauseNanos = 50_000;
        ;
        pauseNanos = Math.min(2 * pauseNanos, JoinContext.TICK.toNanos())) {
      Outcome outcome = takeTurn(sockets, memory);
      if (outcome instanceof Connected connected) {
        return Optional.of(connected);
      } else if (outcome == Unconnected.OVER) {
        return Optional.empty();
      } else if (deadline.current().hasPassed()) {
        if (!failure.hasFailed()) {
          failure.fail(silentServer());
        }
        return Optional.empty();
      }
      poller.pause(pauseNanos);
    }
  }

  private Outcome takeTurn(Owner sockets, Owner memory) {
    int socket = names.connect(SERVER);
    if (socket != Sockets.NONE) {
      return new NodeClient(this, socket, sockets, memory).run();
    } else if (failure.isCancelled()) {
      return Unconnected.OVER;
    }
    // The lock comes first and goes last, so that clients can name this rank should it stall.
    try (Owner.Part lock = sockets.part();
        Owner.Part listening = sockets.part()) {
      var _ = names.hold(serverLock(node.localRank()), lock.owner());
      int listener = names.hold(SERVER, listening.owner());
      return listener == Sockets.NONE
          ? Unconnected.AGAIN
          : new NodeServer(this, listener, listening, sockets, memory).run();
    }
  }

  private void poll(BooleanSupplier ready) {
    while (!ready.getAsBoolean()) {
      if (failure.isCancelled() || deadline.current().hasPassed()) {
        throw new MusterException(
            Result.TIMEOUT,
            STEP,
            "another process keeps the socket directory locked",
            "Look for a stopped rank, or use another directory.");
      }
      poller.pause(1_000_000);
    }
  }
}
