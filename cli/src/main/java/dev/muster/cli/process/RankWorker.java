package dev.muster.cli.process;

import dev.muster.DebugLevel;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.cli.job.Ids;
import dev.muster.cli.job.Job;
import dev.muster.cli.job.RealBackends;
import dev.muster.cli.job.Script;
import dev.muster.cli.job.Wire;
import dev.muster.cli.process.Message.Kind;
import dev.muster.cli.process.Message.Order;
import dev.muster.cli.process.Message.Setup;
import dev.muster.conformance.worker.Census;
import dev.muster.conformance.worker.Parent;
import dev.muster.harness.Rank;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.harness.process.Assignment;
import dev.muster.harness.process.ProcessReport;
import dev.muster.harness.process.RankHost;
import dev.muster.platform.Driver;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One real process of a job. It runs its ranks as often as the command asks. */
public final class RankWorker {
  private final Consumer<String> command;
  private final Setup setup;
  private final Job job;
  private final List<Integer> ranks;
  private final Platform platform;
  private final List<Long> contexts = new ArrayList<>();
  private final Semaphore resumed = new Semaphore(0);
  private volatile @Nullable RankHost host;

  private RankWorker(Consumer<String> command, Setup setup) {
    this.command = command;
    this.setup = setup;
    this.job = setup.job();
    this.ranks = job.layout().ranksIn(setup.process());
    this.platform = RealBackends.platform(job.backend());
  }

  /** Serves the command that started it. */
  public static void main(String[] args) throws InterruptedException {
    Parent parent = Parent.connect();
    Setup setup = Wire.read(Message.parse(parent.receive()).body(), Setup.class);
    new RankWorker(parent::send, setup).serve(parent);
  }

  /** Does in this process what a worker does, so that a start-up cache can learn of it. */
  public static void rehearse(Job job) throws InterruptedException {
    BlockingQueue<String> sent = new LinkedBlockingQueue<>();
    Setup setup = new Setup(job, 0, Script.PLAIN, false);
    Order order = new Order(Ids.random().text(), 0, 0, List.of(), Detail.STACKS);
    new RankWorker(sent::add, Wire.read(Wire.write(setup), Setup.class))
        .start(Wire.read(Wire.write(order), Order.class));
    ProcessReport.fromJson(Message.parse(sent.take()).body());
  }

  private void serve(Parent parent) throws InterruptedException {
    if (setup.reused()) {
      keepContexts();
      warmUp();
    }
    command.accept(Message.text(Kind.SETUP, ""));
    while (true) {
      Message message = Message.parse(parent.receive());
      switch (message.kind()) {
        case RUN -> start(Wire.read(message.body(), Order.class));
        case CENSUS ->
            command.accept(Message.text(Kind.CENSUS, Wire.write(Census.take(freeDeviceBytes()))));
        case RESUME -> resumed.release(ranks.size());
        case REPORT -> announce(Kind.REPORT);
        default -> throw new IllegalStateException("a worker was sent " + message.kind());
      }
    }
  }

  /** A context takes long to make, and one that outlives a run hides none of its leaks. */
  private void keepContexts() {
    Driver driver = platform.driver();
    try {
      for (int rank : job.onGpus() ? ranks : List.<Integer>of()) {
        int device = job.devices().get(rank);
        driver.init(0);
        long context = driver.retainPrimaryContext(device);
        if (job.devices().indexOf(device) == rank) {
          contexts.add(context);
        }
      }
    } catch (PlatformException expected) {
      // The join meets the same error, and explains it.
    }
  }

  /** Runs a job of one rank, so that loading classes is not taken for a stall. */
  private void warmUp() throws InterruptedException {
    Options options = job.options(ranks.getFirst()).debug(DebugLevel.NONE);
    RankHost alone =
        host(
            new SelfFate(platform, _ -> {}),
            new Assignment(Ids.random(), 1, Map.of(0, options.timeout(Job.DEFAULT_TIMEOUT))),
            new Trial(0, List.of(), Detail.LEDGER));
    alone.start(new StandardJob(Float.BYTES));
    alone.await(Job.DEFAULT_TIMEOUT);
  }

  private void start(Order order) {
    Map<Integer, Options> options = new TreeMap<>();
    for (int rank : ranks) {
      Options own = job.options(rank);
      options.put(rank, order.generation() == 0 ? own : own.generation(order.generation()));
    }
    SelfFate fate = new SelfFate(platform, this::announce);
    RankHost started =
        host(
            fate,
            new Assignment(UniqueId.parse(order.id()), job.ranks(), options),
            new Trial(
                order.seed(), order.faults().stream().map(Fault::parse).toList(), order.detail()));
    host = started;
    resumed.drainPermits();
    started.start(setup.script().code(job.bytes(), this::pause));
    // In a group of its own, which the census does not count.
    Thread.ofPlatform()
        .daemon()
        .group(Thread.currentThread().getThreadGroup().getParent())
        .start(() -> reportTheEnd(started, fate));
  }

  private RankHost host(SelfFate fate, Assignment assignment, Trial trial) {
    return new RankHost(
        platform, probed -> RealBackends.open(job.backend(), probed), fate, assignment, trial);
  }

  private void reportTheEnd(RankHost started, SelfFate fate) {
    try {
      started.await(Options.MAX_TIMEOUT);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    fate.end();
    announce(Kind.REPORT);
  }

  private void announce(Kind kind) {
    command.accept(Message.text(kind, Objects.requireNonNull(host).report().toJson()));
  }

  private void pause(Rank unused) throws InterruptedException {
    command.accept(Message.text(Kind.PAUSED, ""));
    if (!resumed.tryAcquire(job.timeout().toNanos(), TimeUnit.NANOSECONDS)) {
      throw new MusterException(
          Result.TIMEOUT,
          "waiting between rounds",
          "another rank did not finish its round",
          "See that rank's failure.");
    }
  }

  /** Over the devices on which this process has the lowest rank, so that each counts once. */
  private OptionalLong freeDeviceBytes() {
    return contexts.stream()
        .mapToLong(
            context -> {
              platform.driver().setCurrentContext(context);
              return platform.deviceMemory().freeBytes();
            })
        .reduce(Long::sum);
  }
}
