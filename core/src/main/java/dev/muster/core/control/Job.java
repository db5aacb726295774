package dev.muster.core.control;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.core.settings.Log;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Owner;
import dev.muster.platform.Platform;
import dev.muster.platform.StepList;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What one rank knows of its job, shared by the caller's threads and the control task: the first
 * failure, and what waits to be sent or collected.
 */
public final class Job {
  /** How often waits look for what announces itself to nobody, such as a death. */
  public static final Duration TICK = Duration.ofMillis(25);

  /** How long a live rank's control task may take to answer. */
  public static final Duration ANSWER_TIME = Duration.ofMillis(500);

  private record Fate(Failure origin, @Nullable Throwable cause) {}

  private final Platform platform;
  private final Settings settings;
  private final Log log;
  private volatile Members members;
  private volatile int rank;
  private final Guard guard;
  private final Pairings pairings = new Pairings(this);
  private final Activity activity = new Activity(this);
  private final Supplier<Boolean> mismatchPosted = this::isMismatchPosted;
  private final Deque<Consumer<Mesh>> orders = new ArrayDeque<>();
  private final List<Integer> bells = new ArrayList<>();
  private volatile Runnable onTimeOut = () -> order(Mesh::callRoll);
  private volatile @Nullable Board board;
  private volatile @Nullable Fate fate;
  private volatile boolean cancelled;
  private boolean leaving;
  private volatile Runnable whenFailed = () -> {};
  private volatile String step = "joining";

  public Job(Platform platform, Settings settings, Members members) {
    this.platform = platform;
    this.settings = settings;
    this.log = settings.log().forRank(members.self());
    this.members = members;
    this.rank = members.indexOf(members.self());
    this.guard = new Guard(platform.tasks());
  }

  public Platform platform() {
    return platform;
  }

  public Settings settings() {
    return settings;
  }

  public Log log() {
    return log;
  }

  public Members members() {
    return members;
  }

  /** Tells the rank who shares its node, before it goes to meet them. */
  public void seat(Members members) {
    this.rank = members.indexOf(members.self());
    this.members = members;
  }

  /** This rank's index in its node. */
  public int rank() {
    return rank;
  }

  /** The number of ranks in the node. */
  public int size() {
    return members.node().size();
  }

  public Pairings pairings() {
    return pairings;
  }

  public Activity activity() {
    return activity;
  }

  /** What the rank is doing, for messages. */
  public String step() {
    return step;
  }

  public void step(String step) {
    this.step = step;
  }

  public Deadline after(Duration time) {
    return Deadline.after(platform.tasks(), time);
  }

  /** The board, from the end of the rendezvous until the rank has closed. */
  public Board board() {
    return Objects.requireNonNull(board);
  }

  /** Makes a bell by which one of the rank's tasks is woken. */
  public Poller openBell(Owner owner) {
    int opened = platform.descriptors().createBell();
    guard.change(() -> bells.add(opened));
    owner.push(
        () -> {
          guard.change(() -> bells.remove(Integer.valueOf(opened)));
          platform.descriptors().close(opened);
        });
    return new Poller(platform, opened);
  }

  /** Ends the rendezvous. From here until {@code owner} unwinds, a failure halts the board. */
  public void post(Board posted, Owner owner) {
    guard.change(() -> board = posted);
    owner.push(() -> guard.change(() -> board = null));
  }

  /** Records the first failure, releases this rank's waits and has the peers told. */
  public void fail(Failure failure) {
    fail(new Fate(failure, null));
  }

  /** Fails the job with what went wrong here, and gives what the caller must throw. */
  public MusterException fail(Throwable e) {
    fail(new Fate(Failures.of(e, OptionalInt.of(members.self()), step), e));
    return exception();
  }

  /** Fails the job at the user's wish, so the rank will not linger to tell latecomers. */
  public void cancel(String how) {
    cancelled = true;
    fail(
        Failures.by(
            members.self(),
            Result.INVALID_USAGE,
            step,
            "the rank was " + how,
            "Close the communicator; to go on, join again with the next generation."));
  }

  /** Sets what runs, once or twice, at the job's failure; at once if it has failed already. */
  public void whenFailed(Runnable reaction) {
    whenFailed = reaction;
    if (hasFailed()) {
      reaction.run();
    }
  }

  /** The rank's work has ended, and peers may hear nothing of a failure from now on. */
  void leave() {
    guard.change(() -> leaving = true);
  }

  /** Never true before {@link #hasFailed} is. */
  public boolean isCancelled() {
    return cancelled && hasFailed();
  }

  /** The failure as its first witness told it. */
  public Optional<Failure> origin() {
    Fate known = fate;
    return known == null ? Optional.empty() : Optional.of(known.origin());
  }

  public boolean hasFailed() {
    return fate != null;
  }

  /** The failure as this rank reports it. */
  public Optional<Failure> failure() {
    noticeMismatch();
    return origin().map(origin -> Failures.asSeenBy(members.self(), origin));
  }

  public void throwIfFailed() {
    if (fate != null) {
      throw exception();
    }
  }

  /** What to throw, once the job has failed. */
  public MusterException exception() {
    Fate known = Objects.requireNonNull(fate);
    return new MusterException(Failures.asSeenBy(members.self(), known.origin()), known.cause());
  }

  /** A kernel that meets the wrong signal can only leave word of it on the board. */
  public void noticeMismatch() {
    if (fate == null && guard.get(mismatchPosted)) {
      failWithMismatch();
    }
  }

  /** Fails the job because ranks differ in a call, and gives what to throw. */
  public MusterException mismatch() {
    failWithMismatch();
    return exception();
  }

  public void failWithMismatch() {
    fail(
        Failures.mismatch(
            step,
            "the ranks differ in the collective that they call, its count, type, reduction or root, or its places in Muster's buffers",
            "Make the same calls in the same order on every rank."));
  }

  /** Whether all ranks of the node have met. */
  public boolean isWired() {
    return board != null;
  }

  /** Guards all that a failure must wake. */
  Guard guard() {
    return guard;
  }

  /** Has the control task do something. */
  void order(Consumer<Mesh> order) {
    wake(() -> orders.add(order));
  }

  /**
   * Sets who must find a time-out's culprit, and fail the job. By default it is the node's mesh.
   */
  public void onTimeOut(Runnable findCulprit) {
    onTimeOut = findCulprit;
  }

  void findCulprit() {
    if (pairings.awaited().isPresent()) {
      // Other nodes have no part in that wait, however far behind they are.
      order(Mesh::callRoll);
    } else {
      onTimeOut.run();
    }
  }

  /** Reads state that the job's guard protects. */
  public <T extends @Nullable Object> T guarded(Supplier<T> read) {
    return guard.get(read);
  }

  /** Changes such state, and wakes the caller's thread. */
  public void announce(Runnable change) {
    guard.change(change);
  }

  /** Changes such state, and wakes the rank's tasks too. */
  public void wake(Runnable change) {
    guard.change(
        () -> {
          change.run();
          ring();
        });
  }

  /** Waits on one of the rank's tasks for such state. Another keeps to the deadline. */
  public void awaitUnlessFailed(BooleanSupplier condition) {
    var _ =
        guard.awaitUninterruptibly(
            () -> hasFailed() || condition.getAsBoolean(), after(Options.MAX_TIMEOUT));
  }

  @Nullable Consumer<Mesh> nextOrder() {
    return guard.<@Nullable Consumer<Mesh>>get(orders::poll);
  }

  private boolean isMismatchPosted() {
    Board posted = board;
    return posted != null
        && platform.words().load(posted.address() + posted.status(rank)) == StepList.MISMATCH;
  }

  @SuppressWarnings("ReferenceEquality") // Whether this very call was the first.
  private void fail(Fate proposed) {
    guard.change(
        () -> {
          if (fate == null) {
            fate = proposed;
            if (board != null) {
              if (!leaving) {
                board.spoil();
              }
              board.halt(rank);
            }
            ring();
          }
        });
    if (fate == proposed) {
      whenFailed.run();
      log.warn(Failures.asSeenBy(members.self(), proposed.origin()).message());
    }
  }

  private void ring() {
    bells.forEach(platform.descriptors()::ring);
  }
}
