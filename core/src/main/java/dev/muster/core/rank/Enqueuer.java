package dev.muster.core.rank;

import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.PreMulSum;
import dev.muster.ReduceOp;
import dev.muster.StreamOperations;
import dev.muster.Transfer;
import dev.muster.core.control.Activity;
import dev.muster.core.executor.CallLock;
import dev.muster.core.executor.Executor;
import dev.muster.core.memory.Region;
import dev.muster.core.schedule.StreamCall;
import dev.muster.platform.PlatformException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The half of a communicator that checks stream operations, numbers them and passes them on. */
abstract class Enqueuer implements StreamOperations {
  /** Stands in where an operation has no reduction. */
  private static final ReduceOp NO_OP = ReduceOp.SUM;

  final Session session;
  final CallChecker checker;
  final Executor executor;
  private final CallLock calls;
  private final Activity activity;
  private Group.@Nullable Queue held;

  Enqueuer(Session session, CallChecker checker, Executor executor) {
    this.session = session;
    this.checker = checker;
    this.executor = executor;
    this.calls = session.calls();
    this.activity = session.activity();
  }

  @Override
  public void broadcast(long send, long receive, long count, DataType type, int root, long stream) {
    collective(StreamCall.Kind.BROADCAST, send, receive, count, type, NO_OP, null, root, stream);
  }

  @Override
  public void reduce(
      long send, long receive, long count, DataType type, ReduceOp op, int root, long stream) {
    collective(StreamCall.Kind.REDUCE, send, receive, count, type, op, null, root, stream);
  }

  @Override
  public void reduce(
      long send, long receive, long count, DataType type, PreMulSum op, int root, long stream) {
    collective(StreamCall.Kind.REDUCE, send, receive, count, type, sumBy(op), op, root, stream);
  }

  @Override
  public void allReduce(
      long send, long receive, long count, DataType type, ReduceOp op, long stream) {
    collective(StreamCall.Kind.ALL_REDUCE, send, receive, count, type, op, null, 0, stream);
  }

  @Override
  public void allReduce(
      long send, long receive, long count, DataType type, PreMulSum op, long stream) {
    collective(StreamCall.Kind.ALL_REDUCE, send, receive, count, type, sumBy(op), op, 0, stream);
  }

  @Override
  public void allGather(long send, long receive, long count, DataType type, long stream) {
    collective(StreamCall.Kind.ALL_GATHER, send, receive, count, type, NO_OP, null, 0, stream);
  }

  @Override
  public void reduceScatter(
      long send, long receive, long count, DataType type, ReduceOp op, long stream) {
    collective(StreamCall.Kind.REDUCE_SCATTER, send, receive, count, type, op, null, 0, stream);
  }

  @Override
  public void reduceScatter(
      long send, long receive, long count, DataType type, PreMulSum op, long stream) {
    collective(
        StreamCall.Kind.REDUCE_SCATTER, send, receive, count, type, sumBy(op), op, 0, stream);
  }

  @Override
  public void allToAll(long send, long receive, long count, DataType type, long stream) {
    collective(StreamCall.Kind.ALL_TO_ALL, send, receive, count, type, NO_OP, null, 0, stream);
  }

  @Override
  public void gather(long send, long receive, long count, DataType type, int root, long stream) {
    collective(StreamCall.Kind.GATHER, send, receive, count, type, NO_OP, null, root, stream);
  }

  @Override
  public void scatter(long send, long receive, long count, DataType type, int root, long stream) {
    collective(StreamCall.Kind.SCATTER, send, receive, count, type, NO_OP, null, root, stream);
  }

  @Override
  public void send(long address, long count, DataType type, int peer, long stream) {
    transfer(Transfer.Direction.SEND, address, count, type, peer, stream);
  }

  @Override
  public void receive(long address, long count, DataType type, int peer, long stream) {
    transfer(Transfer.Direction.RECEIVE, address, count, type, peer, stream);
  }

  // These have no lambdas, which could allocate.

  @Override
  public void exchange(List<Transfer> transfers, long stream) {
    calls.enter(CallChecker.TRANSFERRING);
    try {
      if (held != null) {
        held.add(transfers, stream);
      } else {
        enqueue(checker.transfers(transfers), stream);
      }
    } catch (PlatformException e) {
      throw calls.fail(e);
    } finally {
      calls.exit();
    }
  }

  private void transfer(
      Transfer.Direction direction,
      long address,
      long count,
      DataType type,
      int peer,
      long stream) {
    calls.enter(CallChecker.TRANSFERRING);
    try {
      if (held != null) {
        held.add(checker.listOf(direction, address, count, type, peer), stream);
      } else {
        enqueue(checker.transfer(direction, address, count, type, peer), stream);
      }
    } catch (PlatformException e) {
      throw calls.fail(e);
    } finally {
      calls.exit();
    }
  }

  private void collective(
      StreamCall.Kind kind,
      long send,
      long receive,
      long count,
      DataType type,
      @Nullable ReduceOp op,
      @Nullable PreMulSum scale,
      int root,
      long stream) {
    calls.enter(kind.step);
    try {
      if (held != null) {
        held.endExchange();
        held.add(checker.collective(kind, send, receive, count, type, op, scale, root), stream);
      } else {
        enqueue(checker.collective(kind, send, receive, count, type, op, scale, root), stream);
      }
    } catch (PlatformException e) {
      throw calls.fail(e);
    } finally {
      calls.exit();
    }
  }

  /** Has operations go into a queue, or with null be enqueued again. */
  final void holdIn(Group.@Nullable Queue queue) {
    held = queue;
    calls.inGroup(queue != null);
  }

  /** Begins an operation whose memory is held. It must then {@link #end} or {@link #fail}. */
  final void begin(CheckedCall call, long stream) {
    activity.history().begin(call.program().call());
    activity.enqueuing(true);
    call.noteWrites(executor.succeeded());
    executor.start(call.program(), stream);
  }

  final void end(CheckedCall call) {
    long ticket = executor.ticket();
    call.release(ticket, ticket);
    activity.history().end(ticket == activity.issued() ? ticket : 0);
    activity.enqueuing(false);
  }

  /** Gives what to throw. */
  final MusterException fail(CheckedCall call, Throwable e) {
    MusterException failure = calls.fail(e);
    executor.abandon();
    call.release(executor.ticket(), Region.FOR_EVER);
    activity.enqueuing(false);
    return failure;
  }

  private void enqueue(CheckedCall call, long stream) {
    try {
      begin(call, stream);
      executor.complete();
    } catch (RuntimeException | VirtualMachineError | LinkageError e) {
      throw fail(call, e);
    }
    end(call);
  }

  private static @Nullable ReduceOp sumBy(@Nullable PreMulSum scale) {
    return scale == null ? null : ReduceOp.SUM;
  }
}
