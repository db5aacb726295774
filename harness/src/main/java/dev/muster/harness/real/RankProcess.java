package dev.muster.harness.real;

import dev.muster.Backend;
import dev.muster.DebugLevel;
import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.Backends;
import dev.muster.cuda.CudaBackend;
import dev.muster.cuda.HostBackend;
import dev.muster.harness.Rank;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.harness.process.Assignment;
import dev.muster.harness.process.ProcessRanks;
import dev.muster.harness.process.ProcessReport;
import dev.muster.harness.worker.Parent;
import dev.muster.harness.worker.Serialization;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.io.Serializable;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A worker: one real process, whose JVM and CUDA contexts serve job after job. */
public final class RankProcess {
  private static final Duration WARM_UP_TIME = Duration.ofMinutes(2);

  private static volatile @Nullable RankProcess current;

  private final Consumer<WorkerMessage> parent;
  private final boolean onGpus;
  private final Platform platform;
  private final Map<Integer, Long> contexts = new TreeMap<>();
  private final Set<Optional<Integer>> warm = new HashSet<>();
  private final Map<WorkerMessage.Request, CompletableFuture<Boolean>> requests =
      new ConcurrentHashMap<>();
  private volatile @Nullable ProcessRanks ranksOfRun;

  /** What the parent has a worker do. */
  interface Command extends Serializable {
    void run(RankProcess process) throws InterruptedException;
  }

  /** A command with a result. */
  interface Query<T> extends Serializable {
    T ask(RankProcess process) throws InterruptedException;
  }

  /** Starts the ranks of one run. The id travels here, so that no command line shows it. */
  record Start(
      RealJob.Program program,
      List<Integer> ranks,
      String id,
      int generation,
      long seed,
      List<String> faults,
      Detail detail)
      implements Command {
    @Override
    public void run(RankProcess process) {
      process.start(this);
    }
  }

  private RankProcess(Consumer<WorkerMessage> parent, boolean onGpus) {
    this.parent = parent;
    this.onGpus = onGpus;
    this.platform = onGpus ? CudaBackend.platform() : HostBackend.platform();
  }

  /** Runs commands, after a first message that says whether to use GPUs. */
  public static void main(String[] args) throws InterruptedException {
    Parent pipe = Parent.connect();
    Consumer<WorkerMessage> parent = message -> pipe.send(Serialization.write(message));
    boolean onGpus = Boolean.parseBoolean(pipe.receive());
    while (true) {
      Command command = (Command) Serialization.read(pipe.receive());
      try {
        current = Objects.requireNonNullElseGet(current, () -> new RankProcess(parent, onGpus));
        command.run(current());
      } catch (MusterException e) {
        Failure why = e.failure();
        parent.accept(
            new WorkerMessage.Refusal(why.code(), why.step(), why.detail(), why.remedy()));
      }
    }
  }

  /**
   * Does here what a worker does for a job of one process, so that a start-up cache learns of it.
   */
  public static void rehearse(RealJob job) throws InterruptedException {
    BlockingQueue<String> sent = new LinkedBlockingQueue<>();
    var process = new RankProcess(message -> sent.add(Serialization.write(message)), false);
    Start start =
        new Start(
            job.program(),
            job.layout().ranksIn(0),
            RealRun.newId().text(),
            0,
            0,
            List.of(),
            Detail.STACKS);
    ((Command) Serialization.read(Serialization.write(start))).run(process);
    ProcessReport.fromJson(((WorkerMessage.Report) Serialization.read(sent.take())).report());
  }

  /** For a rank's code: sends a value to the parent, for {@link RankProcesses.Finished#answers}. */
  public static void answer(Rank rank, Object value) {
    current().parent.accept(new WorkerMessage.Answer(rank.index(), value));
  }

  /**
   * For a rank's code, between two rounds: waits until all ranks have come and their processes have
   * been counted. Whatever grows from the first census to a later one is a leak.
   */
  public static void awaitCensus(Duration timeout) throws InterruptedException, ExecutionException {
    try {
      current().request(WorkerMessage.Request.CENSUS).get(timeout.toNanos(), TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      throw new MusterException(
          Result.TIMEOUT,
          "waiting between rounds",
          "another rank did not finish its round",
          "See that rank's failure.");
    }
  }

  Platform platform() {
    return platform;
  }

  void send(WorkerMessage message) {
    parent.accept(message);
  }

  /** Asks the parent for something, which is done when the result is. */
  CompletableFuture<Boolean> request(WorkerMessage.Request request) {
    var done = requests.computeIfAbsent(request, _ -> new CompletableFuture<>());
    send(new WorkerMessage.Waiting(request));
    return done;
  }

  void resume(WorkerMessage.Request request) {
    Optional.ofNullable(requests.remove(request)).ifPresent(done -> done.complete(true));
  }

  String report() {
    return Objects.requireNonNull(ranksOfRun).report().toJson();
  }

  /**
   * Runs a job of one rank on each device that is new. The one-time costs then come before a
   * census, and loading classes is not taken for a stall.
   */
  boolean warmUp(Map<Integer, Options> ranks) throws InterruptedException {
    for (Map.Entry<Integer, Options> rank : ranks.entrySet()) {
      Optional<Integer> device = withDevice(rank.getKey(), rank.getValue()).device();
      if (warm.add(device)) {
        device.ifPresent(this::keepContext);
        Options plain = Options.defaults().timeout(WARM_UP_TIME).debug(DebugLevel.NONE);
        Options options = device.map(plain::device).orElseGet(() -> plain.cpu(true));
        ProcessRanks alone =
            new ProcessRanks(
                platform,
                this::open,
                new RealProcessControl(this),
                new Assignment(RealRun.newId(), 1, Map.of(0, options)),
                new Trial(0, List.of(), Detail.LEDGER));
        alone.start(new StandardJob(Float.BYTES));
        var _ = alone.await(WARM_UP_TIME);
      }
    }
    return true;
  }

  /** The free bytes of each GPU on which it keeps a context that has not failed. */
  Map<UUID, Long> freeDeviceBytes() {
    Map<UUID, Long> free = new TreeMap<>();
    contexts.forEach(
        (device, context) -> {
          try {
            platform.driver().setCurrentContext(context);
            free.put(platform.driver().uuid(device), platform.deviceMemory().freeBytes());
          } catch (PlatformException failed) {
            // See isUsable.
          }
        });
    return free;
  }

  /** Whether no sticky error has ended a context. */
  boolean isUsable() {
    return freeDeviceBytes().size() == contexts.size();
  }

  private static RankProcess current() {
    return Objects.requireNonNull(current, "this is no worker process");
  }

  private void start(Start run) {
    Map<Integer, Options> options = new TreeMap<>();
    for (int rank : run.ranks()) {
      Options own = withDevice(rank, run.program().options().get(rank));
      options.put(rank, run.generation() == 0 ? own : own.generation(run.generation()));
    }
    RealProcessControl processControl = new RealProcessControl(this);
    ProcessRanks started =
        new ProcessRanks(
            platform,
            probed -> open(run.program().platform().apply(probed)),
            processControl,
            new Assignment(UniqueId.parse(run.id()), run.program().options().size(), options),
            new Trial(run.seed(), run.faults().stream().map(Fault::parse).toList(), run.detail()));
    ranksOfRun = started;
    started.start(run.program().code());
    // In a group of its own, which the census does not count.
    Thread.ofPlatform()
        .daemon()
        .group(Thread.currentThread().getThreadGroup().getParent())
        .start(() -> reportTheEnd(started, processControl));
  }

  private void reportTheEnd(ProcessRanks started, RealProcessControl processControl) {
    try {
      var _ = started.await(Options.MAX_TIMEOUT);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    processControl.end();
    send(new WorkerMessage.Report(report()));
  }

  private Backend open(Platform probed) {
    return onGpus ? Backends.onGpus(probed) : Backends.onCpus(probed);
  }

  private Options withDevice(int rank, Options options) {
    if (!onGpus || options.device().isPresent() || options.cpu().orElse(false)) {
      return options;
    }
    try {
      platform.driver().init(0);
      return options.device(rank % platform.driver().deviceCount());
    } catch (PlatformException expected) {
      // The join meets the same error, and explains it.
      return options.device(0);
    }
  }

  /** A context takes long to make, and one that outlives a job hides none of its leaks. */
  private void keepContext(int device) {
    try {
      platform.driver().init(0);
      contexts.put(device, platform.driver().retainPrimaryContext(device));
    } catch (PlatformException expected) {
      // The join meets the same error, and explains it.
    }
  }
}
