package dev.muster.cli.process;

import dev.muster.UniqueId;
import dev.muster.cli.job.Ids;
import dev.muster.cli.job.Job;
import dev.muster.cli.job.Libc;
import dev.muster.cli.job.Script;
import dev.muster.cli.job.Wire;
import dev.muster.cli.process.Message.Kind;
import dev.muster.conformance.worker.Census;
import dev.muster.harness.Breach;
import dev.muster.harness.LedgerEntry;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.process.Audit;
import dev.muster.harness.process.ProcessReport;
import dev.muster.platform.Resource;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.TimeoutException;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One run on a crew: hands out the orders, and follows each process to its end. */
final class Performance {
  private static final Duration GLANCE = Duration.ofMillis(2);
  private static final Duration LAST_WORDS = Duration.ofSeconds(5);
  private static final Duration SLACK = Duration.ofSeconds(20);
  private static final int LAST_LOOKS = 8;
  private static final long SLOWEST_BYTES_PER_SECOND = 16 << 20;

  /** What a worker may be left holding, after a refused release, without harm to later runs. */
  private static final Set<Resource> HARMLESS =
      EnumSet.complementOf(
          EnumSet.of(
              Resource.IPC_MAPPING,
              Resource.HOST_REGISTRATION,
              Resource.PEER_ACCESS,
              Resource.ROBUST_MUTEX,
              Resource.TASK));

  private final Crew crew;
  private final Job job;
  private final Script script;
  private final Trial trial;
  private final UniqueId id = Ids.random();
  private final Set<Integer> running = new TreeSet<>();
  private final Set<Integer> stalled = new TreeSet<>();
  private final Map<Integer, ProcessReport> reports = new TreeMap<>();
  private final Map<Integer, ProcessReport> replaced = new TreeMap<>();
  private final List<Breach> breaches = new ArrayList<>();
  private final List<Census> censuses = new ArrayList<>();
  private int paused;
  private boolean over;

  Performance(Crew crew, Job job, Script script, Trial trial) {
    this.crew = crew;
    this.job = job;
    this.script = script;
    this.trial = trial;
  }

  Run play() throws InterruptedException {
    for (int process = 0; process < crew.size(); process++) {
      order(process, trial.faults());
    }
    follow(limitSeconds());
    over = true;
    Set<Integer> hung = Set.copyOf(running);
    askAgain(hung);
    hung.forEach(crew::retire);
    // What a rank has lent is freed only once its peers have let go, which may be after its end.
    for (int look = 0; look < LAST_LOOKS && !stillHolding().isEmpty(); look++) {
      Thread.sleep(GLANCE.multipliedBy(1L << look));
      askAgain(stillHolding());
    }
    reports.forEach(
        (process, report) -> {
          if (!isFit(report)) {
            crew.retire(process);
          }
        });
    List<ProcessReport> all =
        Stream.concat(replaced.values().stream(), reports.values().stream()).toList();
    return new Run(
        trial, job.layout(), job.timeout(), all, new Audit(breaches, namesLeft(all), ""));
  }

  /** The counts after the warm-up round and after the last, as far as the run got. */
  List<Census> censuses() {
    return censuses;
  }

  /** The processes that lived through the run, and were refused no release. */
  Set<Integer> spotless() {
    return living((process, report) -> report.held().isEmpty() && !replaced.containsKey(process));
  }

  private Set<Integer> stillHolding() {
    return living((_, report) -> !report.held().stream().allMatch(LedgerEntry::isRefused));
  }

  private Set<Integer> living(BiPredicate<Integer, ProcessReport> wanted) {
    return reports.entrySet().stream()
        .filter(entry -> crew.has(entry.getKey()) && wanted.test(entry.getKey(), entry.getValue()))
        .map(Map.Entry::getKey)
        .collect(Collectors.toSet());
  }

  /** Listens until no process is running, or the time is up. */
  private void follow(double seconds) throws InterruptedException {
    long start = System.nanoTime();
    while (!running.isEmpty() && (double) (System.nanoTime() - start) < seconds * 1e9) {
      for (int process : List.copyOf(running)) {
        listen(process);
      }
      if (over || stalled.containsAll(running)) {
        // Again at each glance, since a worker speaks before it stops.
        stalled.forEach(this::wake);
      }
    }
  }

  /** Has these processes report how things stand. One that cannot is hung. */
  private void askAgain(Set<Integer> processes) throws InterruptedException {
    processes.forEach(process -> crew.send(process, Kind.REPORT, ""));
    running.addAll(processes);
    follow((double) LAST_WORDS.toSeconds());
    for (int process : List.copyOf(running)) {
      record(process, silent(process));
      crew.retire(process);
    }
  }

  private void order(int process, List<Fault> faults) {
    List<String> texts = faults.stream().map(Fault::toString).toList();
    crew.send(
        process,
        Kind.RUN,
        Wire.write(
            new Message.Order(id.text(), replaced.size(), trial.seed(), texts, trial.detail())));
    running.add(process);
  }

  /** Acts on the process's next message, if one comes at a glance. */
  private void listen(int process) throws InterruptedException {
    Optional<Message> heard;
    try {
      heard = crew.worker(process).receive(GLANCE).map(Message::parse);
    } catch (TimeoutException silent) {
      return;
    }
    if (heard.isEmpty()) {
      died(process, silent(process));
      return;
    }
    switch (heard.get().kind()) {
      case REPORT -> record(process, ProcessReport.fromJson(heard.get().body()));
      case DYING -> died(process, ProcessReport.fromJson(heard.get().body()));
      case STALLING -> stalled.add(process);
      case PAUSED -> pause();
      default -> throw new IllegalStateException("a worker sent " + heard.get().kind());
    }
  }

  private static boolean isFit(ProcessReport report) {
    return report.outcomes().stream().noneMatch(rank -> rank.ending() == Outcome.Ending.UNFINISHED)
        && report.held().stream().map(LedgerEntry::resource).allMatch(HARMLESS::contains);
  }

  private void died(int process, ProcessReport last) throws InterruptedException {
    int status = crew.worker(process).awaitExit(LAST_WORDS).orElse(-1);
    if (last.strikes().isEmpty()) {
      String what = "the process of ranks " + job.layout().ranksIn(process);
      breaches.add(new Breach(Breach.Kind.VIOLATION, what + " ended with status " + status));
    }
    record(process, last.killed());
    crew.retire(process);
    if (script.restart() && !over && replaced.putIfAbsent(process, last.killed()) == null) {
      crew.start(List.of(process));
      order(process, List.of());
    }
  }

  private void pause() throws InterruptedException {
    if (++paused < job.ranks()) {
      return;
    }
    paused = 0;
    censuses.add(
        censuses.isEmpty() ? crew.steadyCensus() : crew.recount(running, censuses.getFirst()));
    for (String growth : censuses.getLast().growthSince(censuses.getFirst())) {
      breaches.add(new Breach(Breach.Kind.LEAK, "over " + script.rounds() + " rounds, " + growth));
    }
    running.forEach(process -> crew.send(process, Kind.RESUME, ""));
  }

  private void wake(int process) {
    Libc.call("kill", (int) crew.worker(process).pid(), SelfFate.SIGCONT);
  }

  private void record(int process, ProcessReport report) {
    reports.put(process, report);
    running.remove(process);
    stalled.remove(process);
  }

  private ProcessReport silent(int process) {
    return ProcessReport.silent(job.layout().ranksIn(process));
  }

  /** Longer than any run takes that does not hang. */
  private double limitSeconds() {
    double round =
        4.0 * job.timeout().toMillis() / 1e3
            + (double) job.bytes() * job.ranks() / SLOWEST_BYTES_PER_SECOND;
    double delays =
        trial.faults().stream()
            .mapToDouble(
                f -> f.effect() instanceof Effect.Delay(Duration time) ? time.toMillis() / 1e3 : 0)
            .sum();
    return SLACK.toSeconds() + delays + round * script.rounds();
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
