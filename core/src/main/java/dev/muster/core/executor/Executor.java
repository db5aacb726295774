package dev.muster.core.executor;

import dev.muster.PreMulSum;
import dev.muster.core.context.Context;
import dev.muster.core.control.Activity;
import dev.muster.core.control.Waits;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Region;
import dev.muster.core.memory.Tickets;
import dev.muster.core.schedule.CallSchedule;
import dev.muster.core.support.Deadline;
import dev.muster.platform.Move;
import dev.muster.platform.Port;
import dev.muster.platform.StepList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs a rank's operations on its processor, one after another. Each has a ticket, and tickets
 * grow. Unless a method says otherwise, it is for the thread that is in a call on the communicator.
 */
public abstract sealed class Executor implements Tickets permits GpuExecutor, CpuExecutor {
  /** Keeps the parameters of a kernel that only copies well within their limit. */
  private static final int MAX_COPIES = 64;

  final Context context;
  final Activity activity;
  final Waits waits;

  volatile boolean settled;

  private final long controlBlock;
  private final long scratch;
  private final int blocks;

  /** {@code controlBlock} is where the processor sees it. */
  Executor(RankResources resources, Activity activity, long controlBlock, long scratch) {
    this.context = resources.context();
    this.activity = activity;
    this.waits = resources.waits();
    this.controlBlock = controlBlock;
    this.scratch = scratch;
    this.blocks = resources.plan().blocks();
  }

  /** Begins an operation. */
  public abstract void start(CompiledCall program, long stream);

  /**
   * Takes it as far as it can go, and gives whom it awaits, or {@link Activity#NOBODY} once
   * enqueued.
   */
  public abstract int advance();

  /** For a caller that waits by itself, in place of {@link #complete}: call it between advances. */
  public void poll() {}

  /** Waits until it is enqueued. */
  public abstract void complete();

  /** What to run now and then while waiting, which throws if no end will come. */
  public abstract Runnable check();

  /** Gives up the operation that was being enqueued as the job failed. */
  public abstract void abandon();

  /** The ticket of the last operation, or {@link Region#FOR_EVER} if that went into a graph. */
  public abstract long ticket();

  /** The ticket of the last kernel that was launched outside a graph. */
  final long issued() {
    return activity.issued();
  }

  /** A ticket up to which all operations are known to have succeeded. */
  public abstract long succeeded();

  /** The same, as it stands now. Any thread may ask. */
  public abstract long lastGood();

  /** Waits for all that was enqueued, and throws if the job has failed. */
  public abstract void drain();

  /** As {@link #drain}, and waits for the stream's other work too. */
  public abstract void await(long stream);

  /** The program knows of the failure, so its operations may end. Any thread may call this. */
  public abstract void react();

  /** Whether failed operations still hold their stream. Any thread may ask. */
  public abstract boolean isHolding();

  /** Whether all that was enqueued ends, in any way, by the deadline. Any thread may ask. */
  public abstract boolean endsBy(Deadline deadline);

  /** Waits, however long it takes, until nothing that was enqueued can touch memory any more. */
  public void settle() {
    settled = true;
  }

  /** Runs copies that involve no peer, after all that was enqueued, and waits for them. */
  public final void copy(List<Move> moves) {
    for (int first = 0; first < moves.size(); first += MAX_COPIES) {
      List<Move> some = moves.subList(first, Math.min(moves.size(), first + MAX_COPIES));
      runAlone(listOf(CallSchedule.copies(some, blocks), List.of(), null));
    }
  }

  abstract void runAlone(StepList list);

  final StepList listOf(CallSchedule.Kernel kernel, List<Port> ports, @Nullable PreMulSum scale) {
    int local = context.localRank();
    return new StepList(
        kernel.tracks(), ports, scale, scratch, kernelWords(local), 1 + local, false, false);
  }

  /** Where the processor sees the words that a local rank's kernels use. */
  final long kernelWords(int local) {
    return controlBlock + (context.block().kernel(local) - context.block().address());
  }
}
