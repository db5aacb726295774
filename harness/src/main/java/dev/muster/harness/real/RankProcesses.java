package dev.muster.harness.real;

import dev.muster.Options;
import dev.muster.harness.Breach;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.worker.Census;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Runs jobs in real processes, which it starts as they are needed and keeps from one job to the
 * next. It can be used again after {@link #close}. Not thread-safe.
 */
public final class RankProcesses implements AutoCloseable {
  /** Each may have a context on a GPU, which takes half a gigabyte. */
  private static final int MOST_KEPT = 16;

  /** Growth that does not come back each time is a one-time cost, or another program's. */
  private static final int REPEATS = 4;

  private final boolean onGpus;

  /** The last is the latest used. */
  private final SequencedMap<RealJob.Launch, Worker> workers = new LinkedHashMap<>();

  /**
   * A run that is over.
   *
   * @param answers what ranks gave to {@link RankProcess#answer}, in the order of ranks
   * @param censuses one for each {@link RankProcess#awaitCensus} that all ranks reached
   */
  public record Finished(Run run, List<Object> answers, List<Census> censuses) {}

  /** Processes of the {@code cuda} backend, or else of {@code host}. */
  public RankProcesses(boolean onGpus) {
    this.onGpus = onGpus;
  }

  /** Applies a function to the platform of a process. Its result must be serializable. */
  public <T> T ask(RealJob.Launch launch, RealJob.OnPlatform<T> query) throws InterruptedException {
    return Worker.askAll(List.of(worker(launch)), process -> query.apply(process.platform()))
        .getFirst();
  }

  /** Runs a job once, and judges it by its ledgers alone. Only if asked does it warm up first. */
  public Finished runOnce(RealJob job, Trial trial, boolean warmUp) throws InterruptedException {
    return new RealRun(job, trial, ready(job, warmUp), process -> restart(job, process, warmUp))
        .finish();
  }

  /**
   * Runs a job on warm processes, and also asks Linux and the driver what they hold. If that has
   * grown, it runs the job again.
   *
   * @param beforeEach prepares for each of those runs
   * @throws CancellationException on an interrupt, which stays set
   */
  public Finished run(RealJob job, Trial trial, Runnable beforeEach) {
    try {
      for (int attempt = 1; ; attempt++) {
        beforeEach.run();
        List<Worker> used = ready(job, true);
        Counts before = new Counts(used);
        Finished finished =
            new RealRun(job, trial, used, process -> restart(job, process, true)).finish();
        List<String> growth =
            finished.run().breaches().isEmpty()
                ? growth(job, finished.run(), used, before)
                : List.of();
        if (growth.isEmpty() || attempt == REPEATS) {
          List<Breach> leaks =
              growth.stream().map(what -> new Breach(Breach.Kind.LEAK, what)).toList();
          return new Finished(finished.run().with(leaks), finished.answers(), finished.censuses());
        }
      }
    } catch (InterruptedException e) {
      close();
      Thread.currentThread().interrupt();
      throw new CancellationException("the run was interrupted");
    } catch (RuntimeException e) {
      // The others may still owe a reply.
      close();
      throw e;
    }
  }

  @Override
  public void close() {
    workers.values().forEach(worker -> worker.jvm.kill());
    workers.values().forEach(Worker::close);
    workers.clear();
  }

  private List<String> growth(RealJob job, Run run, List<Worker> used, Counts before)
      throws InterruptedException {
    // With the dead replaced, all that they held of the GPUs and of /dev/shm must have come back.
    List<Worker> now = ready(job, true);
    Set<Census.Kind> shared = EnumSet.of(Census.Kind.FREE_DEVICE_BYTES, Census.Kind.SHM_ENTRIES);
    List<Worker> spotless =
        IntStream.range(0, used.size())
            .filter(
                process ->
                    run.refused().stream()
                        .noneMatch(held -> job.layout().ranksIn(process).contains(held.rank())))
            .mapToObj(used::get)
            .filter(now::contains)
            .toList();
    Census own = before.total(spotless).only(kind -> !shared.contains(kind));
    if (!run.refused().isEmpty()) {
      shared.clear();
    } else if (!run.orphans().isEmpty() || (onGpus && !now.equals(used))) {
      // The driver also leaves files of its own when a process is killed.
      shared.remove(Census.Kind.SHM_ENTRIES);
    }
    Census common = before.total(used).only(shared::contains);
    return Stream.of(
            Counts.settled(spotless, own).growthSince(own),
            Counts.settled(now, common).growthSince(common))
        .flatMap(List::stream)
        .toList();
  }

  /** A job's workers, by process, once all can take a command. */
  private List<Worker> ready(RealJob job, boolean warmUp) throws InterruptedException {
    List<Worker> all = job.launches().stream().map(this::worker).toList();
    while (workers.size() > Math.max(MOST_KEPT, all.size())) {
      Objects.requireNonNull(workers.pollFirstEntry()).getValue().close();
    }
    Worker.askEach(all, process -> warmUp(job, process, warmUp));
    return all;
  }

  private Worker worker(RealJob.Launch launch) {
    Worker known = workers.remove(launch);
    Worker worker = known != null && known.jvm.isAlive() ? known : new Worker(launch, onGpus);
    workers.put(launch, worker);
    return worker;
  }

  /** A new worker in place of a job's dead one. */
  private Worker restart(RealJob job, int process, boolean warmUp) throws InterruptedException {
    Worker worker = worker(job.launches().get(process));
    Worker.askAll(List.of(worker), warmUp(job, process, warmUp));
    return worker;
  }

  private static RankProcess.Query<Boolean> warmUp(RealJob job, int process, boolean wanted) {
    Map<Integer, Options> ranks = new TreeMap<>();
    if (wanted) {
      job.layout()
          .ranksIn(process)
          .forEach(rank -> ranks.put(rank, job.program().options().get(rank)));
    }
    return worker -> worker.warmUp(ranks);
  }
}
