package dev.muster.core.rendezvous;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.control.Job;
import dev.muster.core.control.Poller;
import dev.muster.core.control.RollCall;
import dev.muster.core.control.Wiring;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Phrases;
import dev.muster.platform.Sockets;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;

/**
 * One rank's way to the others, on its control task.
 *
 * <p>Whoever first takes the job's door is the {@link Host}, and the rest are {@link Guest}s. So no
 * rank is special, and the host knows exactly who never came. A rank that knows of a failure still
 * comes, for a short while, so that the others need not wait out their deadlines.
 */
public final class Rendezvous {
  static final String STEP = "joining";
  static final String DOOR = "door";

  /** How many later generations a straggler looks for. */
  private static final int GENERATIONS_AHEAD = 4;

  /** How one turn as host or guest ended. */
  sealed interface Outcome {}

  record Wired(Wiring wiring) implements Outcome {}

  enum Unwired implements Outcome {
    /** The door has closed; go back to it. */
    AGAIN,
    /** The job has failed, and there is nobody left for this rank to tell. */
    OVER
  }

  final Job job;
  final Poller poller;
  final Secret secret;
  private final JoinDeadline deadline;
  private final Names names;
  private boolean seatIsTaken;

  public Rendezvous(Job job, Poller poller, UniqueId id, Deadline deadline) {
    this.job = job;
    this.poller = poller;
    this.secret = new Secret(id);
    // Under a root, the tree tells everyone.
    this.deadline = new JoinDeadline(job, deadline, !job.members().spansNodes());
    this.names =
        new Names(
            job.platform(),
            job.settings().socketDirectory(),
            secret.publicName(job.members().rankOf(0)),
            this::poll);
  }

  /**
   * Meets the other ranks. Without a result, the job has failed.
   *
   * @param sockets gets the channels, and the name that shows this rank to be taken
   * @param memory gets the board
   */
  public Optional<Wiring> meet(Owner sockets, Owner memory) {
    try {
      takeSeat(sockets);
      return visitDoor(sockets, memory);
    } catch (RuntimeException e) {
      var _ = job.fail(e);
    }
    try {
      return visitDoor(sockets, memory);
    } catch (RuntimeException unableToTell) {
      return Optional.empty();
    }
  }

  Deadline deadline() {
    return deadline.current();
  }

  /** Whether another holds this rank, and so must be told too. */
  boolean isDuplicate() {
    return seatIsTaken;
  }

  /** Whether this rank's place in a later generation is taken. */
  boolean isSuperseded() {
    long generation = job.settings().generation();
    for (int ahead = 1; ahead <= GENERATIONS_AHEAD; ahead++) {
      if (names.isHeld(seat(generation + ahead))) {
        return true;
      }
    }
    return false;
  }

  /** The time-out for a host that has not said who it is. */
  Failure silentHost() {
    for (int rank = 0; rank < job.size(); rank++) {
      if (keepsBadge(rank)) {
        return RollCall.silent(job, rank);
      }
    }
    return new Failure(
        Result.TIMEOUT,
        OptionalInt.empty(),
        STEP,
        "whatever holds this id's socket did not answer as a rank within "
            + Phrases.of(job.settings().timeout()),
        Optional.empty(),
        "Make a new id, and look for stopped processes of an earlier job.");
  }

  /** A rank that only tries the door wears the badge too, but for a moment. */
  private boolean keepsBadge(int rank) {
    if (!names.isHeld("host-" + rank)) {
      return false;
    }
    Interrupts.sleep(job.platform().tasks(), Job.TICK.toNanos() / 3);
    return names.isHeld("host-" + rank);
  }

  private void takeSeat(Owner sockets) {
    if (names.hold(seat(job.settings().generation()), sockets) == Sockets.NONE) {
      seatIsTaken = true;
      job.fail(Refusals.duplicate(job.rank()));
    }
  }

  private String seat(long generation) {
    return "seat-" + generation + "-" + job.rank();
  }

  private Optional<Wiring> visitDoor(Owner sockets, Owner memory) {
    for (long pauseNanos = 50_000; ; pauseNanos = Math.min(2 * pauseNanos, Job.TICK.toNanos())) {
      Outcome outcome = takeTurn(sockets, memory);
      if (outcome instanceof Wired wired) {
        return Optional.of(wired.wiring());
      } else if (outcome == Unwired.OVER) {
        break;
      } else if (deadline().hasPassed()) {
        if (!job.hasFailed()) {
          job.fail(silentHost());
        }
        break;
      }
      poller.pause(pauseNanos);
    }
    return Optional.empty();
  }

  private Outcome takeTurn(Owner sockets, Owner memory) {
    int socket = names.call(DOOR);
    if (socket != Sockets.NONE) {
      return new Guest(this, socket, sockets, memory).visit();
    } else if (job.isCancelled()) {
      return Unwired.OVER;
    }
    // The badge comes first and goes last: should this rank stall with the door, or with visitors
    // who came through it, they can still name it.
    try (Owner.Part badge = sockets.part();
        Owner.Part door = sockets.part()) {
      var _ = names.hold("host-" + job.rank(), badge.owner());
      int listener = names.hold(DOOR, door.owner());
      return listener == Sockets.NONE
          ? Unwired.AGAIN
          : new Host(this, listener, door, sockets, memory).receive();
    }
  }

  private void poll(BooleanSupplier ready) {
    while (!ready.getAsBoolean()) {
      if (job.isCancelled() || deadline().hasPassed()) {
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
