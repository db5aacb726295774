package dev.muster.core.rank;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.Counters;
import dev.muster.Failure;
import dev.muster.Link;
import dev.muster.MusterException;
import dev.muster.Node;
import dev.muster.Operation;
import dev.muster.Options;
import dev.muster.Phase;
import dev.muster.Registration;
import dev.muster.Result;
import dev.muster.Ring;
import dev.muster.core.context.Context;
import dev.muster.core.control.History;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.diagnosis.Stragglers;
import dev.muster.core.executor.CallLock;
import dev.muster.core.executor.Executor;
import dev.muster.core.executor.HostCopies;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Importers;
import dev.muster.core.network.NetTransport;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Phrases;
import dev.muster.core.window.RankNode;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Streams;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The API over one rank's session. It keeps wrong calls, which change nothing, apart from failures.
 */
final class RankCommunicator extends Enqueuer implements Communicator {
  private static final long MAX_ALLOCATION = 1L << 48;

  private final RankResources resources;
  private final Context context;
  private final CallLock calls;
  private final DataPlane data;
  private final Buffers buffers;
  private final Registrations registrations;
  private final Splitter splitter;
  private final Shrinker shrinker;
  private final Node node;
  private final List<Phase> phases;
  private volatile long stream = Streams.DEFAULT;

  RankCommunicator(
      Session session,
      RankResources resources,
      DataPlane data,
      Executor executor,
      Joiner joiner,
      List<Phase> phases) {
    super(session, new CallChecker(resources, executor, data.compiler()), executor);
    this.resources = resources;
    this.context = resources.context();
    this.calls = session.calls();
    this.data = data;
    this.splitter = new Splitter(session, context, joiner);
    this.shrinker = new Shrinker(session, context, joiner);
    this.phases = phases;
    HostCopies copies = new HostCopies(resources, executor, calls);
    Importers importers = new Importers(context, session.loop(), session.releaser());
    this.buffers = new Buffers(copies, data.links(), session.releaser(), importers, data.reach());
    this.registrations = new Registrations(this, resources, data.links(), data.reach(), importers);
    this.node =
        new RankNode(
            copies,
            data.links(),
            session.loop().departures(),
            session.releaser(),
            importers,
            session.windows());
  }

  @Override
  public String name() {
    return context.join().identity().name();
  }

  @Override
  public int rank() {
    return context.rank();
  }

  @Override
  public int size() {
    return context.size();
  }

  @Override
  public OptionalInt device() {
    return resources.processor() instanceof GpuProcessor gpu
        ? OptionalInt.of(gpu.identity().ordinal())
        : OptionalInt.empty();
  }

  @Override
  public Node node() {
    return node;
  }

  @Override
  public Ring ring() {
    return data.ring().get();
  }

  @Override
  public List<Link> links() {
    return data.describe(context);
  }

  @Override
  public boolean isRingDirect() {
    return data.network().isEmpty() && data.links().isRingDirect();
  }

  @Override
  public Optional<String> network() {
    return data.network().map(NetTransport::name);
  }

  @Override
  public long bufferSize() {
    return context.settings().bufferSize();
  }

  @Override
  public List<Phase> phases() {
    return phases;
  }

  @Override
  public Optional<Failure> failure() {
    return context.failure().failure();
  }

  @Override
  public Counters counters() {
    History history = session.activity().history();
    return new Counters(
        history.calls(),
        history.bytes(),
        Collections.unmodifiableMap(session.loop().watchdog().waits()));
  }

  @Override
  public List<Operation> recentOperations() {
    return List.copyOf(
        session.activity().history().operations(executor.lastGood(), Integer.MAX_VALUE));
  }

  @Override
  public OptionalInt straggler() {
    byte[] own = Stragglers.report(counters().waits());
    return Stragglers.find(
        collective("looking for a straggler", () -> gather("a look for a straggler", own)));
  }

  @Override
  public long stream() {
    boolean needsNone =
        !(resources.processor() instanceof GpuProcessor) && !context.failure().hasFailed();
    if ((stream != Streams.DEFAULT || needsNone) && calls.isOpen()) {
      return stream;
    }
    calls.enter("making a stream");
    try {
      if (resources.processor() instanceof GpuProcessor gpu) {
        Streams streams = context.platform().streams();
        stream =
            gpu.acquireHandle(session.imports(), () -> streams.create(false), streams::destroy);
      }
      return stream;
    } catch (RuntimeException e) {
      throw calls.fail(e);
    } finally {
      calls.exit();
    }
  }

  @Override
  public Buffer allocate(long bytes) {
    checkSize(Buffers.STEP, bytes, 0);
    return collective(
        Buffers.STEP,
        () -> {
          // The driver may wait for enqueued work as it allocates and frees, with no deadline.
          executor.drain();
          Buffer buffer = buffers.allocate(bytes);
          confirm("an allocation of " + bytes + " bytes");
          return buffer;
        });
  }

  @Override
  public Registration register(long address, long bytes) {
    return register(address, bytes, "a registration", registrations::closedTogether);
  }

  @Override
  public Registration register(long address, long bytes, Runnable released) {
    Objects.requireNonNull(released, "released");
    return register(
        address,
        bytes,
        "a registration with a callback",
        range -> registrations.closedAlone(range, released));
  }

  private Registration register(
      long address, long bytes, String purpose, Function<CheckedCall.Operand, Registration> make) {
    String step = Registrations.STEP;
    checkSize(step, bytes, 1);
    List<CheckedCall.Operand> range = new ArrayList<>();
    return collective(
        step,
        () -> range.add(checkRange(address, bytes)),
        () -> {
          executor.drain();
          checker.forget();
          // Ranks that took different forms would wait for each other as they close.
          var _ = session.loop().gather(purpose, new byte[0]);
          Registration registration = make.apply(range.getFirst());
          confirm(purpose);
          return registration;
        });
  }

  @Override
  public void barrier() {
    var _ = collective("at a barrier", () -> session.loop().gather("a barrier", new byte[0]));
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
    return collective("gathering", () -> gather("an all-gather", value.clone())).stream()
        .map(byte[]::clone)
        .toList();
  }

  @Override
  public void await(long stream) {
    String step = "awaiting a stream";
    calls.refuseInGroup(step);
    // Without lambdas, which could allocate.
    calls.enter(step);
    try {
      executor.await(stream);
    } catch (RuntimeException e) {
      throw calls.fail(e);
    } finally {
      calls.exit();
    }
  }

  @Override
  public Communicator split(int colour, int key) {
    return split(colour, key, Optional.empty());
  }

  @Override
  public Communicator split(int colour, int key, String name) {
    return split(colour, key, Options.defaults().name(name).name());
  }

  private Communicator split(int colour, int key, Optional<String> name) {
    return collective(
        "splitting",
        () -> {
          executor.drain();
          return splitter.split(colour, key, name, ownOptions());
        });
  }

  @Override
  public Communicator shrink(Duration limit) {
    return shrinker.shrink(limit, OptionalInt.empty(), ownOptions());
  }

  @Override
  public Communicator shrink(Duration limit, int leastRanks) {
    return shrinker.shrink(limit, OptionalInt.of(leastRanks), ownOptions());
  }

  @Override
  public Communicator without(Set<Integer> excluded) {
    return shrinker.without(excluded, ownOptions());
  }

  @Override
  public void abort() {
    cancel("aborted");
  }

  @Override
  public void abort(String cause) {
    cancel("aborted: " + Phrases.oneLine(cause));
  }

  @Override
  public void close() {
    Failures.report(session.close(), OptionalInt.of(rank()));
  }

  /** Makes a numbered call that runs on the host. */
  <T> T collective(String step, Supplier<T> work) {
    return collective(step, () -> {}, work);
  }

  private <T> T collective(String step, Runnable check, Supplier<T> work) {
    return calls.call(
        step,
        check,
        () -> {
          History history = session.activity().history();
          history.begin("a call (" + step + ")");
          T result = work.get();
          history.end(0);
          return result;
        });
  }

  private void cancel(String how) {
    if (calls.isOpen()) {
      context.failure().cancel(how);
      calls.react();
    }
  }

  private CheckedCall.Operand checkRange(long address, long bytes) {
    try {
      return checker.operand(Registrations.STEP, "the", address, bytes, 1, true);
    } catch (PlatformException e) {
      throw calls.fail(e);
    }
  }

  private List<byte[]> gather(String purpose, byte[] value) {
    return session.loop().gather(purpose, value).get();
  }

  /** Once the ranks of each node have agreed on something, makes sure that the nodes do. */
  private void confirm(String purpose) {
    if (data.network().isPresent()) {
      var _ = session.loop().gather(purpose, new byte[0]);
    }
  }

  /** The options that give another communicator this one's device. */
  private Options ownOptions() {
    Options options = context.settings().options();
    return device().isPresent() ? options.device(device().getAsInt()) : options.cpu(true);
  }

  private static void checkSize(String step, long bytes, long least) {
    if (bytes < least || bytes > MAX_ALLOCATION) {
      throw new MusterException(
          Result.INVALID_ARGUMENT,
          step,
          "the size is " + bytes,
          "Pass a number of bytes, from " + least + " to 2^48.");
    }
  }
}
