package dev.muster.core.rank;

import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.core.bootstrap.JoinDeadline;
import dev.muster.core.bootstrap.NodeBootstrap;
import dev.muster.core.context.FailureState;
import dev.muster.core.context.JoinContext;
import dev.muster.core.control.Activity;
import dev.muster.core.control.ControlLoop;
import dev.muster.core.control.Waits;
import dev.muster.core.device.Gpus;
import dev.muster.core.device.LaunchGate;
import dev.muster.core.executor.CallLock;
import dev.muster.core.executor.Executor;
import dev.muster.core.memory.Releaser;
import dev.muster.core.plan.RankTable;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WaitStrategy;
import dev.muster.core.wire.Directory;
import dev.muster.core.wire.Poller;
import dev.muster.core.wire.Secret;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * All that one rank holds, and its control task, which also takes it all down.
 *
 * <p>Releases run on that task because the driver may make them wait for other work, and close must
 * not. They go in this order: sockets; the rank's own work ends; what it imported; and, once each
 * peer has done the same or died, what it exported.
 */
public final class Session {
  /** How long close waits for the control task. */
  public static final Duration CLOSE_TIME = Duration.ofSeconds(5);

  /** How long close lets enqueued operations finish. */
  private static final Duration GRACE = Duration.ofSeconds(1);

  private static final Duration LOOK_INTERVAL = Duration.ofMillis(5);

  private enum State {
    OPEN,
    /** The rest is the control task's to do. */
    HANDED_OVER,
    /** What is left waits for others, so close need not. */
    LEFT,
    RELEASED
  }

  private final JoinContext context;
  private final Activity activity;
  private final Waits waits;
  private final CallLock calls;
  private final Releaser releaser;
  private final Guard guard;
  private final Owner sockets = new Owner();
  private final Owner windows = new Owner();
  private final Owner imports = new Owner();
  private final Owner exports = new Owner();
  private final Owner foundation = new Owner();
  private final List<RuntimeException> refusals = new ArrayList<>();
  private volatile State state = State.OPEN;
  private volatile Tasks.@Nullable Task task;
  private volatile @Nullable ControlLoop loop;
  private volatile @Nullable ControlTask control;
  private Optional<JoinRequest> request = Optional.empty();
  private boolean takenDownByCloser;

  /** A session that is in a call, its join. */
  Session(JoinContext context, Gpus gpus) {
    this.context = context;
    this.activity = new Activity(context);
    this.waits = new Waits(context, activity);
    this.calls = new CallLock(context);
    this.releaser = new Releaser(context, this::report);
    this.guard = new Guard(context.platform().tasks());
    gpus.holdFor(foundation);
    activity.history().begin("join");
  }

  public JoinContext context() {
    return context;
  }

  public CallLock calls() {
    return calls;
  }

  /** Owns the channels and names, which go first. */
  public Owner sockets() {
    return sockets;
  }

  /** Owns the control block and the hold on the GPUs, which go last. */
  public Owner foundation() {
    return foundation;
  }

  /**
   * Owns the program's access to windows and shared objects, which ends before they are released.
   */
  Owner windows() {
    return windows;
  }

  Owner imports() {
    return imports;
  }

  Owner exports() {
    return exports;
  }

  Activity activity() {
    return activity;
  }

  Waits waits() {
    return waits;
  }

  Releaser releaser() {
    return releaser;
  }

  ControlLoop loop() {
    return Objects.requireNonNull(loop);
  }

  boolean hasMetPeers() {
    return Optional.ofNullable(loop).flatMap(ControlLoop::context).isPresent();
  }

  /** How the rank joined. Ranks of an init-all did not. */
  Optional<JoinRequest> request() {
    return request;
  }

  Optional<Directory> directory() {
    return Objects.requireNonNull(control).directory();
  }

  /** Starts the control task, which meets the other ranks. */
  void join(JoinRequest joining, JoinDeadline deadline) {
    request = Optional.of(joining);
    joining.rootSocket().ifPresent(socket -> socket.part().handTo(sockets));
    start(joining.id(), started -> started.meet(joining, deadline));
  }

  /** Starts the control task of a rank whose sockets the caller has made. */
  public void start(NodeBootstrap.Connected connected) {
    JoinDeadline deadline = JoinDeadline.of(context);
    start(
        UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]),
        started -> started.attach(RankTable.ofOneNode(context.size()), connected, deadline));
  }

  /** Waits until the rank has met the others, or has given up. An interrupt cuts that short. */
  void awaitBootstrap() {
    try {
      Objects.requireNonNull(control).awaitBootstrap();
    } catch (InterruptedException e) {
      context.failure().cancel("interrupted");
      Interrupts.restore();
    }
  }

  /** The first half of close, which several ranks can go through before any waits. */
  void beginClose() {
    if (calls.close()) {
      handOver();
    }
    if (guard.get(this::claimTakeDown)) {
      takeDown();
    }
  }

  /** Closes, and gives the releases refused so far. */
  List<RuntimeException> close() {
    boolean first = calls.isOpen();
    beginClose();
    Deadline deadline = Deadline.after(context.platform().tasks(), CLOSE_TIME);
    awaitTakeDown(deadline);
    if (state == State.RELEASED) {
      var _ = Interrupts.deferred(() -> awaitReleased(deadline));
    }
    // What is refused after the first close is the backend's to report.
    return first ? takeRefusals() : List.of();
  }

  /** A release that waits for kernels is not awaited, since those may wait for the caller. */
  private void awaitTakeDown(Deadline deadline) {
    LaunchGate gate = LaunchGate.of(context.platform());
    boolean over = false;
    while (!over) {
      Deadline look = Deadline.after(context.platform().tasks(), LOOK_INTERVAL);
      over =
          guard.awaitUninterruptibly(() -> state.compareTo(State.LEFT) >= 0, look)
              || gate.hasDelayedRelease()
              || deadline.hasPassed();
    }
  }

  /** Whether, by the deadline, the session is either still open or gone with its task. */
  boolean awaitReleased(Deadline deadline) throws InterruptedException {
    Tasks.Task started = task;
    return calls.isOpen() || started == null || started.join(deadline.remainingNanos());
  }

  /** Whether nothing is left of it, not even a refusal to report. */
  boolean isGone() {
    return state == State.RELEASED
        && guard.get(refusals::isEmpty)
        && Interrupts.deferred(() -> awaitReleased(context.after(Duration.ZERO)));
  }

  List<RuntimeException> takeRefusals() {
    return guard.get(
        () -> {
          List<RuntimeException> taken = List.copyOf(refusals);
          refusals.clear();
          return taken;
        });
  }

  private void start(UniqueId id, Consumer<ControlTask> bootstrap) {
    Poller poller = new Poller(context, sockets);
    waits.controlledBy(poller);
    ControlLoop made = new ControlLoop(context, poller, activity, waits, new Secret(id), sockets);
    made.onTick(releaser::poll);
    ControlTask started = new ControlTask(context, poller, made, sockets, foundation);
    control = started;
    loop = made;
    task =
        context
            .platform()
            .tasks()
            .start(
                "muster-rank-" + context.rank(),
                () -> {
                  started.run(bootstrap);
                  takeDown();
                });
    if (!calls.isOpen()) {
      made.stop();
    }
  }

  private void handOver() {
    FailureState failure = context.failure();
    Deadline grace = Deadline.after(context.platform().tasks(), GRACE);
    if (calls.isInCall()) {
      failure.cancel("closed while another thread was using it");
    } else if (!failure.hasFailed()
        && calls.executor().filter(executor -> !executor.endsBy(grace)).isPresent()) {
      failure.cancel("closed with a collective still enqueued");
    }
    calls.react();
    guard.change(() -> state = State.HANDED_OVER);
    Optional.ofNullable(loop).ifPresent(ControlLoop::stop);
  }

  /** With no control task it falls to one closer, and only after the bring-up has given up. */
  private boolean claimTakeDown() {
    boolean due =
        state == State.HANDED_OVER && !calls.isInCall() && task == null && !takenDownByCloser;
    takenDownByCloser |= due;
    return due;
  }

  private void takeDown() {
    Tasks tasks = context.platform().tasks();
    unwind(sockets);
    var _ =
        guard.awaitUninterruptibly(
            () -> state != State.OPEN, Deadline.after(tasks, Options.MAX_TIMEOUT));
    calls.awaitFree(Deadline.after(tasks, Options.MAX_TIMEOUT));
    if (hasMetPeers()) {
      loop().exchange().discard();
    }
    unwind(windows);
    var _ = releaser.closeRegions();
    LaunchGate gate = LaunchGate.of(context.platform());
    if (gate.isHeld()) {
      leave();
    }
    calls.executor().ifPresent(Executor::settle);
    awaitOthers(releaser::closeRegions);
    releaser.releaseAll(false);
    unwind(imports);
    Optional.ofNullable(control).ifPresent(started -> unwind(started.attachment));
    awaitOthers(() -> !peersAreAttached());
    releaser.releaseAll(true);
    unwind(exports);
    unwind(foundation);
    guard.change(() -> state = State.RELEASED);
  }

  /** Nothing of the program's waits for this, so it takes as long as it takes. */
  private void awaitOthers(BooleanSupplier done) {
    if (!done.getAsBoolean()) {
      leave();
      WaitStrategy.upTo(context.platform().tasks(), Options.MAX_TIMEOUT).until(done);
    }
  }

  private void leave() {
    guard.change(() -> state = State.LEFT);
  }

  private boolean peersAreAttached() {
    return Optional.ofNullable(control)
        .flatMap(ControlTask::attached)
        .filter(met -> IntStream.range(0, met.localSize()).anyMatch(met.block()::isAttached))
        .isPresent();
  }

  private void unwind(Owner owner) {
    owner.unwind();
    report(owner.takeRefusals());
  }

  private void report(List<RuntimeException> refused) {
    if (!refused.isEmpty()) {
      guard.change(() -> refusals.addAll(refused));
      refused.forEach(e -> context.log().warn("a release was refused: " + e.getMessage()));
    }
  }
}
