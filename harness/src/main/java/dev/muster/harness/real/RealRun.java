package dev.muster.harness.real;

import dev.muster.UniqueId;
import dev.muster.harness.Breach;
import dev.muster.harness.LedgerEntry;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.process.Audit;
import dev.muster.harness.process.ProcessReport;
import dev.muster.harness.worker.Census;
import dev.muster.platform.Resource;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One run on workers that are ready for it. It follows each process to its end. */
final class RealRun {
  private static final Duration GLANCE = Duration.ofMillis(1);
  private static final Duration REPORT_TIME = Duration.ofSeconds(5);
  private static final int LAST_LOOKS = 9;

  /** A worker that is left holding one of these, after a refused release, would harm later runs. */
  private static final Set<Resource> HARMFUL =
      EnumSet.of(
          Resource.IPC_MAPPING,
          Resource.HOST_REGISTRATION,
          Resource.PEER_ACCESS,
          Resource.ROBUST_MUTEX,
          Resource.TASK);

  /** Gives a new worker for a process that has died. */
  interface Restarter {
    Worker restart(int process) throws InterruptedException;
  }

  private final RealJob job;
  private final Trial trial;
  private final List<Worker> workers;
  private final Restarter restarter;
  private final UniqueId id = newId();
  private final Set<Integer> running = new TreeSet<>();
  private final Map<Integer, ProcessReport> reports = new TreeMap<>();
  private final Map<Integer, ProcessReport> replaced = new TreeMap<>();
  private final Map<Integer, Object> answers = new TreeMap<>();
  private final List<Breach> breaches = new ArrayList<>();
  private final List<Census> censuses = new ArrayList<>();
  private int awaitingCensus;
  private boolean over;

  RealRun(RealJob job, Trial trial, List<Worker> workers, Restarter restarter) {
    this.job = job;
    this.trial = trial;
    this.workers = new ArrayList<>(workers);
    this.restarter = restarter;
  }

  static UniqueId newId() {
    byte[] secret = new byte[UniqueId.SECRET_BYTES];
    new SecureRandom().nextBytes(secret);
    return UniqueId.withSecret(secret);
  }

  /** Runs the job, and ends the workers that are no longer fit for use. */
  RankProcesses.Finished finish() throws InterruptedException {
    for (int process = 0; process < workers.size(); process++) {
      start(process, trial.faults());
    }
    follow(trial.faults().stream().map(RealRun::delayOf).reduce(job.timeLimit(), Duration::plus));
    over = true;
    List<Integer> hung = List.copyOf(running);
    askForReports(hung);
    hung.forEach(process -> workers.get(process).close());
    // What a rank has lent is freed only once its peers have let go, which may be after its end.
    for (int look = 0; look < LAST_LOOKS && !stillHolding().isEmpty(); look++) {
      Thread.sleep(GLANCE.multipliedBy(1L << look));
      askForReports(stillHolding());
    }
    for (int process : living(_ -> true)) {
      Worker worker = workers.get(process);
      if (!isFit(Objects.requireNonNull(reports.get(process)))
          || !Worker.askAll(List.of(worker), RankProcess::isUsable).getFirst()) {
        worker.close();
      }
    }
    List<ProcessReport> all =
        Stream.concat(replaced.values().stream(), reports.values().stream()).toList();
    Run run =
        new Run(trial, job.layout(), job.timeout(), all, new Audit(breaches, namesLeft(all), ""));
    return new RankProcesses.Finished(run, List.copyOf(answers.values()), censuses);
  }

  private void start(int process, List<Fault> faults) {
    workers
        .get(process)
        .send(
            new RankProcess.Start(
                job.program(),
                job.layout().ranksIn(process),
                id.text(),
                replaced.size(),
                trial.seed(),
                faults.stream().map(Fault::toString).toList(),
                trial.detail()));
    running.add(process);
  }

  /** Listens until no process is running, or the time is up. */
  private void follow(Duration limit) throws InterruptedException {
    long start = System.nanoTime();
    while (!running.isEmpty() && Duration.ofNanos(System.nanoTime() - start).compareTo(limit) < 0) {
      for (int process : List.copyOf(running)) {
        listen(process);
      }
      if (over || running.stream().map(workers::get).allMatch(Worker::isStopped)) {
        workers.forEach(Worker::wake);
      }
    }
  }

  /** Has these processes report how things stand. One that cannot is hung. */
  private void askForReports(List<Integer> processes) throws InterruptedException {
    for (int process : processes) {
      workers.get(process).send(worker -> worker.send(new WorkerMessage.Report(worker.report())));
    }
    running.addAll(processes);
    follow(REPORT_TIME);
    for (int process : List.copyOf(running)) {
      record(process, silent(process));
      workers.get(process).close();
    }
  }

  /** Acts on the process's next message, if one comes at a glance. */
  private void listen(int process) throws InterruptedException {
    Worker worker = workers.get(process);
    WorkerMessage message;
    try {
      message = worker.receive(GLANCE).orElse(null);
    } catch (TimeoutException silent) {
      return;
    }
    switch (message) {
      case null -> {
        int status = worker.jvm.awaitExit(REPORT_TIME).orElse(-1);
        String what = "the process of ranks " + job.layout().ranksIn(process);
        breaches.add(new Breach(Breach.Kind.VIOLATION, what + " ended with status " + status));
        kill(process, silent(process));
      }
      case WorkerMessage.Dying(String report) -> {
        // First, since its other threads are still running.
        worker.jvm.kill();
        kill(process, ProcessReport.fromJson(report));
      }
      case WorkerMessage.Report(String report) -> record(process, ProcessReport.fromJson(report));
      case WorkerMessage.Answer(int rank, Object value) -> answers.put(rank, value);
      case WorkerMessage.Waiting(WorkerMessage.Request request) -> serve(process, request);
      default -> throw new IllegalStateException("a worker sent " + message);
    }
  }

  private void serve(int process, WorkerMessage.Request request) throws InterruptedException {
    switch (request) {
      case STALL -> workers.get(process).stop();
      case PARTITION -> {
        job.partition().accept(job.layout().hostOfProcess().get(process));
        workers.get(process).resume(request);
      }
      case CENSUS -> {
        if (++awaitingCensus % job.layout().ranks() == 0) {
          takeCensus();
          workers.forEach(worker -> worker.resume(request));
        }
      }
    }
  }

  private void takeCensus() throws InterruptedException {
    censuses.add(
        censuses.isEmpty() ? Counts.steady(workers) : Counts.settled(workers, censuses.getFirst()));
    for (String growth : censuses.getLast().growthSince(censuses.getFirst())) {
      breaches.add(new Breach(Breach.Kind.LEAK, "since the first round, " + growth));
    }
  }

  private void kill(int process, ProcessReport last) throws InterruptedException {
    workers.get(process).close();
    record(process, last.killed());
    if (job.restart() && !over && replaced.putIfAbsent(process, last.killed()) == null) {
      workers.set(process, restarter.restart(process));
      start(process, List.of());
    }
  }

  private void record(int process, ProcessReport report) {
    reports.put(process, report);
    running.remove(process);
  }

  private List<Integer> stillHolding() {
    return living(report -> !report.held().stream().allMatch(LedgerEntry::isRefused));
  }

  private List<Integer> living(Predicate<ProcessReport> wanted) {
    return reports.entrySet().stream()
        .filter(entry -> workers.get(entry.getKey()).jvm.isAlive() && wanted.test(entry.getValue()))
        .map(Map.Entry::getKey)
        .toList();
  }

  private ProcessReport silent(int process) {
    return ProcessReport.silent(job.layout().ranksIn(process));
  }

  private static boolean isFit(ProcessReport report) {
    return report.outcomes().stream().noneMatch(rank -> rank.ending() == Outcome.Ending.UNFINISHED)
        && report.held().stream().map(LedgerEntry::resource).noneMatch(HARMFUL::contains);
  }

  private static Duration delayOf(Fault fault) {
    return fault.effect() instanceof Effect.Delay(Duration time) ? time : Duration.ZERO;
  }

  private static Set<String> namesLeft(List<ProcessReport> reports) {
    return reports.stream()
        .flatMap(report -> report.held().stream())
        .filter(held -> held.resource() == Resource.NAME)
        .map(LedgerEntry::handle)
        .filter(name -> Files.exists(Path.of(name)))
        .collect(Collectors.toSet());
  }
}
