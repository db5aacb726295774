package dev.muster.conformance.real;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.conformance.lab.Equipment;
import dev.muster.conformance.lab.Order;
import dev.muster.conformance.lab.Parcels;
import dev.muster.conformance.lab.Question;
import dev.muster.conformance.lab.Route;
import dev.muster.conformance.lab.Seat;
import dev.muster.conformance.lab.Subject;
import dev.muster.conformance.lab.Surroundings;
import dev.muster.conformance.worker.Census;
import dev.muster.conformance.worker.Parent;
import dev.muster.core.Backends;
import dev.muster.cuda.CudaBackend;
import dev.muster.cuda.HostBackend;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Fate;
import dev.muster.harness.process.Assignment;
import dev.muster.harness.process.RankHost;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** A worker: one real process, whose JVM and CUDA contexts serve job after job. */
public final class RankProcess implements Fate {
  private static final Duration WARM_UP_TIME = Duration.ofMinutes(2);

  private final Parent parent;
  private final boolean onGpus;
  private final Platform platform;
  private final Map<Integer, Long> contexts = new TreeMap<>();
  private final Set<Integer> warm = new TreeSet<>();
  private volatile @Nullable RankHost host;

  private RankProcess(Parent parent, boolean onGpus) {
    this.parent = parent;
    this.onGpus = onGpus;
    this.platform = onGpus ? CudaBackend.platform() : HostBackend.platform();
  }

  /** Runs errands, after a first message that says whether there are GPUs. */
  public static void main(String[] args) throws InterruptedException {
    Parent parent = Parent.connect();
    boolean onGpus = Boolean.parseBoolean(parent.receive());
    RankProcess process = null;
    while (true) {
      Errand<?> errand = (Errand<?>) Parcels.unwrap(parent.receive());
      try {
        process = process != null ? process : new RankProcess(parent, onGpus);
        parent.send(Parcels.wrap(new Reply.Done(errand.run(process))));
      } catch (MusterException e) {
        Failure why = e.failure();
        parent.send(
            Parcels.wrap(new Reply.Refused(why.code(), why.step(), why.detail(), why.remedy())));
      }
    }
  }

  Equipment survey() {
    return Survey.of(platform, onGpus);
  }

  /** Runs a job of one on each device that is new, so that one-time costs come before a census. */
  boolean prepare(List<Integer> devices) throws InterruptedException {
    for (int device : devices) {
      if (warm.add(device)) {
        keepContext(device);
        Question<Boolean> job =
            rank -> {
              new StandardJob(Float.BYTES).run(rank);
              return true;
            };
        List<Seat> seats = List.of(new Seat(0, device, 0));
        var order = new Order<>(seats, Route.BEST, WARM_UP_TIME, "", false, List.of(), false, job);
        var _ = play(order, Backends.onCpus(platform).newId().text(), 0, WARM_UP_TIME);
      }
    }
    return true;
  }

  /** Runs this process's ranks, and gives their answers by rank. */
  <T> Map<Integer, T> play(Order<T> order, String id, int process, Duration limit)
      throws InterruptedException {
    Map<Integer, Options> options = new TreeMap<>();
    for (int rank = 0; rank < order.seats().size(); rank++) {
      if (order.seats().get(rank).process() == process) {
        options.put(rank, order.optionsOf(rank));
      }
    }
    Map<Integer, T> answers = new ConcurrentHashMap<>();
    RankHost started =
        new RankHost(
            platform,
            probed -> Subject.MUSTER.open(Surroundings.around(probed), onGpus),
            this,
            new Assignment(UniqueId.parse(id), order.seats().size(), options),
            order.trial());
    host = started;
    started.start(order.code(answers));
    var _ = started.await(limit);
    return new TreeMap<>(answers);
  }

  String report() {
    return Objects.requireNonNull(host).report().toJson();
  }

  Census census() {
    return Census.take(
        contexts.values().stream()
            .mapToLong(
                context -> {
                  platform.driver().setCurrentContext(context);
                  return platform.deviceMemory().freeBytes();
                })
            .reduce(Long::sum));
  }

  @Override
  public void kill() {
    parent.send(Parcels.wrap(new Reply.KillMe(report())));
    new Semaphore(0).acquireUninterruptibly();
  }

  @Override
  public void stall() {
    throw new UnsupportedOperationException("no rule stops a process");
  }

  @Override
  public void killAfter(Duration grace) {
    throw new UnsupportedOperationException("no rule sends SIGTERM");
  }

  @Override
  public void loseGpu(int rank) {
    throw new UnsupportedOperationException("only the simulator can lose a GPU");
  }

  @Override
  public void suffer(Effect.Outage outage) {
    if (!outage.equals(new Effect.Partition(Effect.MAX_TIME))) {
      throw new UnsupportedOperationException("a real host can only be cut off for good");
    }
    parent.send(Parcels.wrap(new Reply.CutMeOff()));
    try {
      var _ = parent.receive();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @Override
  public Platform outsider() {
    return platform;
  }

  /** A context takes long to make, and one that outlives a job hides none of its leaks. */
  private void keepContext(int device) {
    try {
      if (device != Seat.CPU) {
        platform.driver().init(0);
        contexts.put(device, platform.driver().retainPrimaryContext(device));
      }
    } catch (PlatformException expected) {
      // The join meets the same error, and explains it.
    }
  }
}
