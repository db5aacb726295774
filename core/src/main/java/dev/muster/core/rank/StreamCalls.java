package dev.muster.core.rank;

import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.StreamOperations;
import dev.muster.Transfer;
import dev.muster.core.collective.Call;
import dev.muster.core.collective.Collectives;
import dev.muster.core.collective.NodeCollectives;
import dev.muster.core.control.Job;
import dev.muster.core.rank.CallChecker.Kind;
import dev.muster.platform.PlatformException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The half of a communicator that checks stream operations, numbers them and passes them on. */
abstract class StreamCalls implements StreamOperations {
  /** Stands in where an operation has no reduction. */
  private static final ReduceOp NO_OP = ReduceOp.SUM;

  private final Session session;
  private final Job job;
  private final CallChecker checker;
  private final NodeCollectives node;
  private final Collectives collectives;
  private Group.@Nullable Queue held;

  StreamCalls(Session session, CallChecker checker, World world) {
    this.session = session;
    this.job = session.job();
    this.checker = checker;
    this.node = world.inNode();
    this.collectives = world.collectives();
  }

  @Override
  public void broadcast(long send, long receive, long count, DataType type, int root, long stream) {
    collective(Kind.BROADCAST, send, receive, count, type, NO_OP, root, stream);
  }

  @Override
  public void reduce(
      long send, long receive, long count, DataType type, ReduceOp op, int root, long stream) {
    collective(Kind.REDUCE, send, receive, count, type, op, root, stream);
  }

  @Override
  public void allReduce(
      long send, long receive, long count, DataType type, ReduceOp op, long stream) {
    collective(Kind.ALL_REDUCE, send, receive, count, type, op, 0, stream);
  }

  @Override
  public void allGather(long send, long receive, long count, DataType type, long stream) {
    collective(Kind.ALL_GATHER, send, receive, count, type, NO_OP, 0, stream);
  }

  @Override
  public void reduceScatter(
      long send, long receive, long count, DataType type, ReduceOp op, long stream) {
    collective(Kind.REDUCE_SCATTER, send, receive, count, type, op, 0, stream);
  }

  @Override
  public void allToAll(long send, long receive, long count, DataType type, long stream) {
    collective(Kind.ALL_TO_ALL, send, receive, count, type, NO_OP, 0, stream);
  }

  @Override
  public void send(long address, long count, DataType type, int peer, long stream) {
    transfer(Transfer.Direction.SEND, address, count, type, peer, stream);
  }

  @Override
  public void receive(long address, long count, DataType type, int peer, long stream) {
    transfer(Transfer.Direction.RECEIVE, address, count, type, peer, stream);
  }

  @Override
  public void exchange(List<Transfer> transfers, long stream) {
    session.enter(CallChecker.TRANSFERRING);
    try {
      job.throwIfFailed();
      submit(CallChecker.TRANSFERRING, checker.transfers(transfers), stream);
    } catch (PlatformException e) {
      throw job.fail(e);
    } finally {
      session.exit();
    }
  }

  /** Addresses change their meaning when a buffer comes or goes. */
  final void forgetCalls() {
    checker.forget();
  }

  /** Has operations go into a queue, or with null be enqueued again. */
  final void holdIn(Group.@Nullable Queue queue) {
    held = queue;
  }

  final boolean isInGroup() {
    return held != null;
  }

  final void refuseInGroup(String step) {
    if (isInGroup()) {
      throw new MusterException(
          Result.INVALID_USAGE,
          step,
          "this call cannot be made inside a group",
          "Make it after the group, or give each rank a thread with LocalRanks.each.");
    }
  }

  final Session session() {
    return session;
  }

  final NodeCollectives inNode() {
    return node;
  }

  /** Transfers involve only their own ranks, so they are not among the job's numbered calls. */
  final void begin(String step, Call call) {
    if (call instanceof Call.Transfers) {
      job.step(step);
    } else {
      session.exchange().beginOnStream(step);
    }
  }

  private void collective(
      Kind kind,
      long send,
      long receive,
      long count,
      DataType type,
      ReduceOp op,
      int root,
      long stream) {
    session.enter(kind.step);
    try {
      job.throwIfFailed();
      submit(kind.step, checker.collective(kind, send, receive, count, type, op, root), stream);
    } catch (PlatformException e) {
      throw job.fail(e);
    } finally {
      session.exit();
    }
  }

  private void transfer(
      Transfer.Direction direction,
      long address,
      long count,
      DataType type,
      int peer,
      long stream) {
    session.enter(CallChecker.TRANSFERRING);
    try {
      job.throwIfFailed();
      Call call = checker.transfer(direction, address, count, type, peer);
      submit(CallChecker.TRANSFERRING, call, stream);
    } catch (PlatformException e) {
      throw job.fail(e);
    } finally {
      session.exit();
    }
  }

  private void submit(String step, Call call, long stream) {
    if (held != null) {
      held.add(step, call, stream);
      return;
    }
    try {
      begin(step, call);
      collectives.enqueue(call, stream);
      session.exchange().end();
    } catch (RuntimeException e) {
      throw job.fail(e);
    }
  }
}
