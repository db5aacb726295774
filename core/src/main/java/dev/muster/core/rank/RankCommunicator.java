package dev.muster.core.rank;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.Link;
import dev.muster.MusterException;
import dev.muster.Node;
import dev.muster.Options;
import dev.muster.Phase;
import dev.muster.Result;
import dev.muster.Ring;
import dev.muster.core.cluster.Cluster;
import dev.muster.core.cluster.Roster;
import dev.muster.core.collective.Engine;
import dev.muster.core.control.Exchange;
import dev.muster.core.control.Job;
import dev.muster.core.device.Gpu;
import dev.muster.core.device.Processor;
import dev.muster.core.link.Holdings;
import dev.muster.core.link.Links;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Patience;
import dev.muster.core.window.Calls;
import dev.muster.core.window.RankNode;
import dev.muster.platform.Streams;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/**
 * The API over one rank's session. It keeps wrong calls, which change nothing, apart from failures.
 */
final class RankCommunicator extends StreamCalls implements Communicator {
  private static final long MAX_ALLOCATION = 1L << 48;

  private final Session session;
  private final Job job;
  private final Exchange exchange;
  private final Holdings holdings;
  private final Engine engine;
  private final Buffers buffers;
  private final World world;
  private final Splitter splitter;
  private final Shrinker shrinker;
  private final Node node;
  private final List<Phase> phases;
  private volatile long stream = Streams.DEFAULT;

  RankCommunicator(
      Session session,
      Holdings holdings,
      Links links,
      Engine engine,
      World world,
      Joiner joiner,
      List<Phase> phases) {
    Buffers buffers = new Buffers(holdings, session.exchange(), links, world.inNode().buffers());
    super(session, new CallChecker(buffers, holdings.processor(), session.job().members()), world);
    this.session = session;
    this.job = session.job();
    this.exchange = session.exchange();
    this.holdings = holdings;
    this.engine = engine;
    this.buffers = buffers;
    this.world = world;
    this.splitter = new Splitter(session, world, links, joiner);
    this.shrinker = new Shrinker(session, joiner);
    this.phases = phases;
    Optional<Roster> roster = session.cluster().map(Cluster::roster);
    this.node =
        new RankNode(
            holdings,
            exchange,
            links,
            engine,
            new NodeCalls(),
            session.windows(),
            roster.map(Roster::leaders).orElse(List.of(0)),
            rank -> roster.isPresent() ? roster.get().nodeOf(rank) : 0);
  }

  @Override
  public int rank() {
    return job.members().self();
  }

  @Override
  public int size() {
    return job.members().total();
  }

  @Override
  public OptionalInt device() {
    return holdings.processor() instanceof Gpu gpu
        ? OptionalInt.of(gpu.identity().ordinal())
        : OptionalInt.empty();
  }

  @Override
  public Node node() {
    return node;
  }

  @Override
  public Ring ring() {
    return world.ring();
  }

  @Override
  public List<Link> links() {
    return world.links();
  }

  @Override
  public boolean isRingDirect() {
    return world.isRingDirect();
  }

  @Override
  public Optional<String> network() {
    return world.network();
  }

  @Override
  public long bufferSize() {
    return job.settings().bufferSize();
  }

  @Override
  public List<Phase> phases() {
    return phases;
  }

  @Override
  public Optional<Failure> failure() {
    return job.failure();
  }

  @Override
  public long stream() {
    boolean needsNone = !(holdings.processor() instanceof Gpu) && !job.hasFailed();
    if ((stream != Streams.DEFAULT || needsNone) && isOpen()) {
      return stream;
    }
    return call(
        "making a stream",
        () -> {
          if (holdings.processor() instanceof Gpu gpu) {
            Streams streams = job.platform().streams();
            stream = gpu.acquire(session.borrowed(), () -> streams.create(false), streams::destroy);
          }
          return stream;
        });
  }

  @Override
  public Buffer allocate(long bytes) {
    String step = "allocating a buffer";
    if (bytes < 0 || bytes > MAX_ALLOCATION) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          step,
          "the size is " + bytes,
          "Pass a number of bytes, from 0 to 2^48.");
    }
    return collective(
        step,
        () -> {
          // The driver may wait for enqueued work as it allocates and frees, with no deadline.
          engine.drain();
          forgetCalls();
          Buffer buffer = new RankBuffer(this, buffers.allocate(bytes));
          world.confirm("an allocation of " + bytes + " bytes");
          return buffer;
        });
  }

  @Override
  public void barrier() {
    var _ = collective("at a barrier", () -> world.gather("a barrier", new byte[0]));
  }

  @Override
  public List<byte[]> allGather(byte[] value) {
    int limit = Math.min(MAX_GATHER_BYTES, MAX_GATHER_TOTAL_BYTES / size());
    if (value.length > limit) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          "gathering",
          "the value has " + value.length + " bytes, and the limit is " + limit,
          "Gather it in pieces.");
    }
    return collective("gathering", () -> world.gather("an all-gather", value.clone())).stream()
        .map(byte[]::clone)
        .toList();
  }

  @Override
  public void await(long stream) {
    String step = "awaiting a stream";
    refuseInGroup(step);
    // Without lambdas, which could allocate.
    session.enter(step);
    try {
      job.throwIfFailed();
      job.step(step);
      engine.await(stream);
    } catch (RuntimeException e) {
      throw job.fail(e);
    } finally {
      session.exit();
    }
  }

  @Override
  public Communicator split(int colour, int key) {
    return collective(
        "splitting",
        () -> {
          engine.drain();
          return splitter.split(colour, key, ownOptions());
        });
  }

  @Override
  public Communicator shrink(Duration patience) {
    if (patience.isNegative()) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          Shrinker.STEP,
          "the patience is " + patience,
          "Pass a time of 0 or more.");
    }
    return shrinker.shrink(patience, ownOptions());
  }

  @Override
  public void abort() {
    if (isOpen()) {
      job.cancel("aborted");
    }
  }

  @Override
  public void close() {
    Failures.report(session.close(), OptionalInt.of(rank()));
  }

  /** The options that give another communicator this one's device. */
  private Options ownOptions() {
    Options options = job.settings().options();
    return device().isPresent() ? options.device(device().getAsInt()) : options.cpu(true);
  }

  boolean isOpen() {
    return session.isOpen();
  }

  /** Copies to or from a buffer, after the collectives that may be using it. */
  void copy(String step, BiConsumer<Processor, Patience> copy) {
    refuseInGroup(step);
    run(
        step,
        () -> {
          engine.drain();
          copy.accept(holdings.processor(), session.waits());
        });
  }

  void release(Buffers.Allocation allocation) {
    if (!session.tryEnter()) {
      buffers.closeLater(allocation);
      return;
    }
    try {
      forgetCalls();
      buffers.close(allocation);
    } finally {
      session.exit();
    }
  }

  private <T> T collective(String step, Supplier<T> work) {
    refuseInGroup(step);
    return call(
        step,
        () -> {
          exchange.begin(step);
          T result = work.get();
          exchange.end();
          return result;
        });
  }

  private void run(String step, Runnable work) {
    var _ =
        call(
            step,
            () -> {
              work.run();
              return true;
            });
  }

  private <T> T call(String step, Supplier<T> work) {
    session.enter(step);
    try {
      job.throwIfFailed();
      job.step(step);
      return work.get();
    } catch (RuntimeException e) {
      throw job.fail(e);
    } finally {
      session.exit();
    }
  }

  private final class NodeCalls implements Calls {
    @Override
    public void enter(String step) {
      refuseInGroup(step);
      session.enter(step);
    }

    @Override
    public boolean tryEnter() {
      return !isInGroup() && session.tryEnter();
    }

    @Override
    public void forgetOperands() {
      forgetCalls();
    }

    @Override
    public void exit() {
      session.exit();
    }
  }
}
