package dev.muster.core.executor;

import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.core.context.JoinContext;
import dev.muster.core.control.Activity;
import dev.muster.core.control.ControlLoop;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Region;
import dev.muster.core.plan.LaunchPolicy;
import dev.muster.core.schedule.StreamCall;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.PlatformException;
import dev.muster.platform.StepList;
import dev.muster.platform.Streams;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs step lists as kernels on the program's streams. With a GPU of its own, a rank launches each
 * list once, and its kernel spins for its peers'. The rest is for ranks that share a GPU: see
 * {@link LaunchPolicy}.
 */
public final class GpuExecutor extends Executor {
  /** A stream turns idle a few microseconds after its last kernel has written the ticket. */
  private static final int QUICK_LOOKS = 8;

  /** Ranks of one process answer each other within this, unless one has no core. */
  private static final long MEETING_SPIN_NANOS = 1_000_000;

  private enum Stage {
    MEETING,
    LAUNCHING,
    /** Launching again and again, on a stream where no kernel may spin. */
    DRIVING,
    PARTING,
    ENQUEUED
  }

  private final GpuProcessor gpu;
  private final Launches launches;
  private final StreamHold hold;
  private final long kernelWords;
  private final IntSupplier advance = this::advance;
  private final Runnable checkContext = this::checkContext;
  private final LaunchPolicy policy;
  private final boolean sharesContext;

  private final Optional<ContextParts.Part> part;
  private final boolean hasPeersElsewhere;
  private boolean sharesContextAcrossNodes;

  private final @Nullable CoLocatedRanks coLocated;

  // The operation that is being enqueued.
  private @Nullable CompiledCall program;
  private List<StepList> lists = List.of();
  private Stage stage = Stage.ENQUEUED;
  private long stream;
  private long capture;
  private boolean met;
  private int list;
  private int launch;
  private int awaitedByKernel = Activity.DEVICE;
  private long lastWaitWord;

  /**
   * Prepares to run.
   *
   * @param controlBlock where the GPU sees it
   * @param scratch zeroed device memory for the kernel
   */
  public GpuExecutor(
      RankResources resources,
      Activity activity,
      ControlLoop loop,
      long controlBlock,
      long scratch) {
    super(resources, activity, controlBlock, scratch);
    this.gpu = (GpuProcessor) resources.processor();
    this.hold = new StreamHold(context, activity);
    this.launches = new Launches(resources, activity, kernelWords(context.localRank()), hold);
    this.kernelWords = context.block().kernel(context.localRank());
    this.policy = resources.plan().launchPolicy(context.localRank());
    int inContext = resources.plan().ranksInContext(context.localRank());
    this.sharesContext = inContext > 1;
    this.hasPeersElsewhere = context.size() > inContext;
    this.part = ContextParts.add(resources);
    this.coLocated =
        policy == LaunchPolicy.SHARED_CONTEXT
            ? new CoLocatedRanks(context, resources.plan())
            : null;
    gpu.gate().add(launches);
    loop.onTick(hold::tick);
  }

  /** Says that ranks of other nodes share this one's context. */
  public void shareContextAcrossNodes() {
    sharesContextAcrossNodes = true;
  }

  @Override
  public void start(CompiledCall next, long nextStream) {
    program = next;
    stream = nextStream;
    capture = launches.captureOf(stream);
    list = 0;
    launch = 0;
    if (coLocated != null) {
      // No kernel of a graph runs yet, so its transfers need no meeting.
      met = capture == 0 || next.call().kind() != StreamCall.Kind.EXCHANGE;
      if (met) {
        coLocated.enter(next.call(), stream);
      }
      stage = met ? Stage.MEETING : spin();
    } else {
      // Nobody can drive a graph. Its kernels may spin for those of other contexts, which take
      // turns.
      boolean drives =
          policy == LaunchPolicy.HOST_DRIVEN ? capture == 0 || sharesContext : mustDrive();
      stage = drives && context.size() > 1 ? drive() : spin();
    }
  }

  @Override
  public int advance() {
    if (stage == Stage.MEETING) {
      CoLocatedRanks.Verdict verdict = Objects.requireNonNull(coLocated).meet();
      if (verdict == CoLocatedRanks.Verdict.WAIT) {
        return coLocated.awaited();
      }
      stage = verdict == CoLocatedRanks.Verdict.SPIN && !mustDrive() ? spin() : drive();
    }
    if (stage == Stage.LAUNCHING || stage == Stage.DRIVING) {
      boolean drives = stage == Stage.DRIVING;
      while (list < lists.size()) {
        if (!(drives ? driveList() : launchList())) {
          return drives ? awaitedByKernel : Activity.DEVICE;
        }
        list++;
        launch = 0;
      }
      if (coLocated != null) {
        coLocated.launched();
      }
      stage = met && !drives ? Stage.PARTING : Stage.ENQUEUED;
    }
    if (stage == Stage.PARTING && !Objects.requireNonNull(coLocated).haveAllLaunched()) {
      return coLocated.awaited();
    }
    stage = Stage.ENQUEUED;
    return Activity.NOBODY;
  }

  @Override
  public void complete() {
    waits.until(advance, coLocated == null ? 0 : MEETING_SPIN_NANOS, checkContext);
  }

  @Override
  public Runnable check() {
    return checkContext;
  }

  /** Where a context has ranks that cannot meet, only a graph waits on the GPU for other peers. */
  private boolean mustDrive() {
    return capture == 0
        && (sharesContextAcrossNodes
            || (hasPeersElsewhere && part.isPresent() && part.get().differsFromAnother()));
  }

  private Stage spin() {
    lists = Objects.requireNonNull(program).lists(true);
    return Stage.LAUNCHING;
  }

  /** Between its launches nothing would hold the stream, so such a rank offers no memory. */
  private Stage drive() {
    if (capture != 0) {
      throw new MusterException(
          Result.INVALID_USAGE,
          "capturing a graph",
          "ranks in one context share a stream or a hardware queue, so a replay could hang",
          "Give each its own stream, raise CUDA_DEVICE_MAX_CONNECTIONS, and unset CUDA_LAUNCH_BLOCKING.");
    }
    lists = Objects.requireNonNull(program).lists(false);
    awaitedByKernel = Activity.DEVICE;
    return Stage.DRIVING;
  }

  /** Says whether the list is all enqueued. */
  private boolean launchList() {
    StepList whole = lists.get(list);
    if (policy != LaunchPolicy.TIME_SLICED || context.table().nodes() > 1) {
      return launches.tryLaunch(whole, stream, capture, List.of());
    }
    TimeSlices slices = Objects.requireNonNull(program).slices(list);
    for (; launch < slices.count(); launch++) {
      if (!launches.tryLaunch(
          slices.launch(launch), stream, capture, launch == 0 ? List.of() : slices.doorbells())) {
        return false;
      }
    }
    return true;
  }

  /** Says whether the list has run to its end. If it has yielded, launches it again. */
  private boolean driveList() {
    StepList whole = lists.get(list);
    if (launch > 0 && !launches.hasFinished(activity.issued())) {
      return false;
    }
    long waiting = 0;
    long all = 0;
    for (int block = 0; launch > 0 && block < whole.blocks(); block++) {
      long word =
          context.platform().words().load(kernelWords + StepList.WAITS + (long) block * Long.BYTES);
      waiting = waiting != 0 ? waiting : word;
      all += word;
    }
    if (launch > 0 && waiting == 0) {
      // A kernel that has been aborted waits for nobody either.
      context.failure().throwIfFailed();
      return true;
    } else if (all != lastWaitWord) {
      lastWaitWord = all;
      activity.waitEnded();
    }
    awaitedByKernel = waiting == 0 ? Activity.DEVICE : (int) waiting - 1;
    launch += launches.tryLaunch(whole.asLaunch(launch > 0, true), stream, 0, List.of()) ? 1 : 0;
    return false;
  }

  @Override
  void runAlone(StepList alone) {
    waits.until(() -> launches.tryLaunch(alone, Streams.DEFAULT, 0, List.of()));
    drain();
  }

  @Override
  public void abandon() {
    if (stage == Stage.LAUNCHING && launch > 0) {
      // No ticket will tell when the stream has stopped reading its doorbells.
      hold.release();
      Interrupts.sleep(context.platform().tasks(), JoinContext.TICK.toNanos());
    }
    stage = Stage.ENQUEUED;
  }

  @Override
  public long ticket() {
    return capture != 0 ? Region.FOR_EVER : activity.issued();
  }

  @Override
  public long succeeded() {
    return Math.min(launches.finished(), hold.lastGood());
  }

  @Override
  public long lastGood() {
    return Math.min(hold.ended(), hold.lastGood());
  }

  @Override
  public long ended() {
    return hold.ended();
  }

  @Override
  public void requireSuccess(long ticket) {
    if (context.failure().hasFailed() && ticket > lastGood()) {
      hold.release();
      throw context.failure().exception();
    }
  }

  @Override
  public void drain() {
    long issued = activity.issued();
    for (long seen = launches.finished();
        !launches.hasFinished(issued);
        seen = launches.finished()) {
      if (waits.forChange(kernelWords + StepList.DONE, seen, Activity.DEVICE) == seen) {
        checkContext();
      }
    }
    context.failure().throwIfFailed();
  }

  private void checkContext() {
    try {
      gpu.checkContext();
    } catch (PlatformException e) {
      activity.waitEnded();
      throw e;
    }
  }

  @Override
  public void await(long awaited) {
    drain();
    boolean idle = false;
    for (int look = 0; look < QUICK_LOOKS && !idle; look++) {
      idle = gpu.isIdle(awaited);
    }
    if (!idle) {
      waits.until(() -> gpu.isIdle(awaited));
    }
    context.failure().throwIfFailed();
  }

  @Override
  public void react() {
    hold.release();
  }

  @Override
  public boolean isHolding() {
    return hold.isHolding();
  }

  @Override
  public boolean endsBy(Deadline deadline) {
    return Interrupts.deferred(
        () -> WaitStrategy.poll(context.platform().tasks(), launches::hasEnded, deadline));
  }

  @Override
  public void settle() {
    hold.release();
    try {
      while (!endsBy(context.after(JoinContext.TICK.multipliedBy(4))) && !gpu.isLost()) {
        hold.tick();
      }
      gpu.gate().remove(launches);
      if (activity.hasCaptured()) {
        WaitStrategy.upTo(context.platform().tasks(), Options.MAX_TIMEOUT)
            .until(
                () -> {
                  hold.tick();
                  return launches.haveGraphsEnded();
                });
      }
    } catch (PlatformException lost) {
      context.log().info("no longer waiting for the GPU: " + lost.getMessage());
    }
    hold.close();
    super.settle();
  }
}
