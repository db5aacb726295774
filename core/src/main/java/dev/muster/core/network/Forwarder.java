package dev.muster.core.network;

import dev.muster.Failure;
import dev.muster.core.context.JoinContext;
import dev.muster.core.control.Activity;
import dev.muster.core.control.ControlLoop;
import dev.muster.core.executor.CpuExecutor;
import dev.muster.core.support.Failures;
import dev.muster.core.support.SharedList;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.NetError;
import dev.muster.platform.PlatformException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.LongConsumer;

/** Moves messages between a rank's FIFOs and the network, on whichever thread drives that. */
final class Forwarder implements CpuExecutor.InlineNetwork {
  private static final List<NativeError> CONNECTION_ERRORS =
      List.of(
          Errno.EPIPE,
          Errno.ECONNRESET,
          Errno.ECONNREFUSED,
          Errno.ETIMEDOUT,
          Errno.EHOSTUNREACH,
          Errno.ENETUNREACH,
          Errno.ENETDOWN,
          NetError.REMOTE_ERROR);

  private final JoinContext context;
  private final Activity activity;
  private final ControlLoop loop;
  private final LongConsumer idle;
  private final SharedList<Lane> added = new SharedList<>();
  private final List<Lane> lanes = new ArrayList<>();

  /** {@code idle} waits for at most so many nanoseconds. */
  Forwarder(JoinContext context, Activity activity, ControlLoop loop, LongConsumer idle) {
    this.context = context;
    this.activity = activity;
    this.loop = loop;
    this.idle = idle;
  }

  /** Any thread may add a lane. */
  void add(Lane lane) {
    added.add(lane);
  }

  @Override
  public boolean doWork() {
    while (!added.get().isEmpty()) {
      lanes.add(added.get().getFirst());
      added.remove(lanes.getLast());
    }
    boolean moved = false;
    for (int i = lanes.size() - 1; i >= 0; i--) {
      try {
        moved |= lanes.get(i).advance();
      } catch (PlatformException e) {
        broken(lanes.remove(i).id().peer(), e);
      }
    }
    if (moved) {
      activity.networkMoved();
    }
    return moved;
  }

  @Override
  public void idle(long nanos) {
    idle.accept(nanos);
  }

  @Override
  public boolean isBusy() {
    return !lanes.isEmpty();
  }

  /**
   * Many plugins have one error for their own trouble and for a peer's, so that too waits for news.
   */
  private void broken(int peer, PlatformException e) {
    Optional<Failure> own = Optional.empty();
    if (CONNECTION_ERRORS.stream().noneMatch(e::is) || peer == context.rank()) {
      if (e.source() != NativeError.Source.NET) {
        throw e;
      }
      own =
          Optional.of(
              Failures.of(
                  OpenNetwork.explained(context, peer, e),
                  OptionalInt.of(context.rank()),
                  context.failure().step()));
    }
    loop.connectionBroke(
        peer, e.getMessage() + e.remedy().map(remedy -> ". " + remedy).orElse(""), own);
  }
}
