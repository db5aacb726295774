package dev.muster.core.rank;

import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.cluster.Cluster;
import dev.muster.core.cluster.Root;
import dev.muster.core.cluster.Tcp;
import dev.muster.core.collective.Engine;
import dev.muster.core.control.Board;
import dev.muster.core.control.Exchange;
import dev.muster.core.control.Job;
import dev.muster.core.control.Mesh;
import dev.muster.core.control.Poller;
import dev.muster.core.control.Waits;
import dev.muster.core.control.Wiring;
import dev.muster.core.device.Gpus;
import dev.muster.core.link.LinkBuffer;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Patience;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * All that one rank holds, and its control task, which also takes it all down.
 *
 * <p>Releases run on that task because the driver may make them wait for other work, and close must
 * not. They go in this order: sockets; the rank's own work ends; what it borrowed; and, once each
 * peer has done the same or died, what it lent.
 */
public final class Session {
  /** How long close lets enqueued collectives finish. */
  private static final Duration GRACE = Duration.ofSeconds(1);

  /** How long close waits for the control task. */
  public static final Duration CLOSE_TIME = Duration.ofSeconds(5);

  private enum State {
    OPEN,
    CLOSING,
    HANDED_OVER,
    LEFT,
    RELEASED
  }

  private final Job job;
  private final Waits waits;
  private final Exchange exchange;
  private final Guard guard;
  private final Owner sockets = new Owner();
  private final Owner windows = new Owner();
  private final Owner borrowed = new Owner();
  private final Owner attachment = new Owner();
  private final Owner lent = new Owner();
  private final Owner foundation = new Owner();
  private final List<RuntimeException> refusals = new ArrayList<>();
  private volatile State state = State.OPEN;
  private volatile @Nullable Engine engine;
  private volatile Tasks.@Nullable Task task;
  private volatile Optional<Cluster> cluster = Optional.empty();
  private @Nullable Board board;
  private boolean inUse;
  private boolean takenDownByCloser;
  private volatile Optional<UniqueId> id = Optional.empty();

  /** A bit for each annex of the link buffers that a child is using. */
  private int annexesLent;

  // Made once, since every call needs them.
  private final Supplier<Boolean> claim = this::claim;
  private final Runnable unclaim = this::unclaim;

  /** A session that is in use by its bring-up, until {@link #exit}. */
  public Session(Job job, Deadline joinDeadline, Gpus gpus) {
    this.job = job;
    this.waits = new Waits(job, joinDeadline);
    this.exchange = new Exchange(job, waits);
    this.guard = new Guard(job.platform().tasks());
    this.inUse = true;
    gpus.holdFor(foundation);
    exchange.begin("joining");
  }

  public Job job() {
    return job;
  }

  /** Owns the channels and names, which go first. */
  public Owner sockets() {
    return sockets;
  }

  /** Owns the board and the hold on the GPUs, which go last. */
  public Owner foundation() {
    return foundation;
  }

  /** Owns windows and shared objects, which do not wait for the parts that use the links. */
  Owner windows() {
    return windows;
  }

  Owner borrowed() {
    return borrowed;
  }

  Owner lent() {
    return lent;
  }

  Waits waits() {
    return waits;
  }

  Exchange exchange() {
    return exchange;
  }

  void use(Engine engine) {
    this.engine = engine;
  }

  /** The job's id. Ranks of an init-all have none. */
  Optional<UniqueId> id() {
    return id;
  }

  void id(UniqueId id) {
    this.id = Optional.of(id);
  }

  int freeAnnexes() {
    return guard.get(() -> ((1 << LinkBuffer.ANNEXES) - 1) & ~annexesLent);
  }

  /** Keeps the links, even past close, until {@code child} unwinds. */
  void lendAnnex(int annex, Owner child) {
    guard.change(() -> annexesLent |= 1 << annex);
    child.push(() -> guard.change(() -> annexesLent &= ~(1 << annex)));
  }

  Optional<Cluster> cluster() {
    return cluster;
  }

  /** Starts the task that takes the rank into the tree across hosts. */
  public Cluster joinCluster(
      Root root, UniqueId id, Optional<Tcp.Listener> listener, Deadline deadline) {
    Cluster joining = new Cluster(job, waits, exchange, root, id);
    cluster = Optional.of(joining);
    listener.ifPresent(joining::listensAt);
    joining.start(deadline);
    return joining;
  }

  /** Starts the control task, on which {@code meet} then runs. */
  public void start(Function<Poller, Optional<Wiring>> meet) {
    Poller poller = job.openBell(sockets);
    job.activity().controlledBy(poller);
    task =
        job.platform()
            .tasks()
            .start("muster-rank-" + job.members().self(), () -> control(poller, meet));
  }

  /** Claims the session for one call. */
  void enter(String call) {
    if (!tryEnter()) {
      throw state == State.OPEN
          ? new MusterException(
              Result.INVALID_USAGE,
              call,
              "another thread is in a call on this communicator",
              "Make one call at a time.")
          : new MusterException(
              Result.INVALID_USAGE,
              call,
              "the communicator is closed",
              "Close it only after its last use.");
    }
  }

  boolean tryEnter() {
    return guard.get(claim);
  }

  public void exit() {
    guard.change(unclaim);
  }

  boolean isOpen() {
    return state == State.OPEN;
  }

  /** The first half of close, which several ranks can go through before any waits. */
  public void beginClose() {
    if (guard.get(this::markClosing)) {
      handOver();
    }
    if (guard.get(this::claimTakeDown)) {
      takeDown();
    }
  }

  private void handOver() {
    Engine running = engine;
    if (guard.get(() -> inUse)) {
      job.cancel("closed while another thread was using it");
    } else if (running != null && !job.hasFailed() && !running.endsBy(job.after(GRACE))) {
      job.cancel("closed with a collective still enqueued");
    }
    job.noticeMismatch();
    Mesh.stop(job);
    cluster.ifPresent(Cluster::leave);
    guard.change(() -> state = State.HANDED_OVER);
  }

  /** Waits, for a bounded time, until the rank has left. */
  private void awaitLeft(Deadline deadline) {
    if (guard.awaitUninterruptibly(() -> state.compareTo(State.LEFT) >= 0, deadline)
        && state == State.RELEASED) {
      var _ = Interrupts.deferred(() -> awaitReleased(deadline));
    }
  }

  /** Closes, and gives the releases refused so far. */
  public List<RuntimeException> close() {
    boolean first = isOpen();
    beginClose();
    awaitLeft(job.after(CLOSE_TIME));
    // What is refused after the first close is the backend's to report.
    return first ? takeRefusals() : List.of();
  }

  /** Whether, by the deadline, the session is either still open or gone with its task. */
  public boolean awaitReleased(Deadline deadline) throws InterruptedException {
    Tasks.Task control = task;
    return isOpen() || control == null || control.join(deadline.remainingNanos());
  }

  /** Whether nothing is left of it, not even a refusal to report. */
  public boolean isGone() {
    return state == State.RELEASED
        && guard.get(refusals::isEmpty)
        && Interrupts.deferred(() -> awaitReleased(job.after(Duration.ZERO)));
  }

  public List<RuntimeException> takeRefusals() {
    return guard.get(
        () -> {
          List<RuntimeException> taken = List.copyOf(refusals);
          refusals.clear();
          return taken;
        });
  }

  private void unclaim() {
    inUse = false;
  }

  private boolean claim() {
    boolean free = state == State.OPEN && !inUse;
    inUse |= free;
    return free;
  }

  private boolean markClosing() {
    boolean wasOpen = state == State.OPEN;
    state = wasOpen ? State.CLOSING : state;
    return wasOpen;
  }

  /** With no control task it falls to one closer, and only after the bring-up has given up. */
  private boolean claimTakeDown() {
    boolean due = state == State.HANDED_OVER && !inUse && task == null && !takenDownByCloser;
    takenDownByCloser |= due;
    return due;
  }

  private void control(Poller poller, Function<Poller, Optional<Wiring>> meet) {
    try {
      meet.apply(poller).ifPresent(wiring -> serve(poller, wiring));
    } catch (RuntimeException | VirtualMachineError | LinkageError e) {
      var _ = job.fail(e);
    }
    takeDown();
  }

  private void serve(Poller poller, Wiring wiring) {
    board = wiring.board();
    wiring
        .board()
        .attach(
            job.rank(),
            Patience.upTo(job.platform().tasks(), job.settings().timeout()),
            attachment);
    job.post(wiring.board(), foundation);
    new Mesh(job, exchange, poller, wiring).serve();
  }

  private void takeDown() {
    unwind(sockets);
    awaitForEver(() -> state == State.HANDED_OVER && !inUse);
    exchange.discard();
    Optional.ofNullable(engine).ifPresent(Engine::settle);
    unwind(windows);
    if (guard.get(() -> annexesLent != 0)) {
      guard.change(() -> state = State.LEFT);
      awaitForEver(() -> annexesLent == 0);
    }
    unwind(borrowed);
    unwind(attachment);
    if (peersAreHolding()) {
      guard.change(() -> state = State.LEFT);
      Patience forAsLongAsItTakes = Patience.upTo(job.platform().tasks(), Options.MAX_TIMEOUT);
      forAsLongAsItTakes.until(() -> !peersAreHolding());
    }
    unwind(lent);
    unwind(foundation);
    // After a failure the tree has no more to relay, and ends by itself.
    if (!treeEndsWithin(job.hasFailed() ? CLOSE_TIME : Duration.ZERO)) {
      guard.change(() -> state = State.LEFT);
      var _ = treeEndsWithin(Options.MAX_TIMEOUT);
    }
    cluster.ifPresent(tree -> report(tree.takeRefusals()));
    guard.change(() -> state = State.RELEASED);
  }

  /** Only the user's close ends such a wait, and nothing of the user's waits for it. */
  private void awaitForEver(BooleanSupplier condition) {
    while (!guard.awaitUninterruptibly(condition, job.after(Options.MAX_TIMEOUT))) {
      job.log().info("a communicator has been open for a year");
    }
  }

  private boolean treeEndsWithin(Duration time) {
    return cluster.map(tree -> tree.endsBy(job.after(time))).orElse(true);
  }

  private boolean peersAreHolding() {
    Board attached = board;
    return attached != null && IntStream.range(0, job.size()).anyMatch(attached::isHolding);
  }

  private void unwind(Owner owner) {
    owner.unwind();
    report(owner.takeRefusals());
  }

  private void report(List<RuntimeException> refused) {
    guard.change(() -> refusals.addAll(refused));
    refused.forEach(e -> job.log().warn("a release was refused: " + e.getMessage()));
  }
}
