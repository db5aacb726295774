package dev.muster.conformance.real;

import dev.muster.UniqueId;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Order;
import dev.muster.conformance.lab.Played;
import dev.muster.harness.Breach;
import dev.muster.harness.LedgerEntry;
import dev.muster.harness.Outcome;
import dev.muster.harness.Run;
import dev.muster.harness.process.Audit;
import dev.muster.harness.process.ProcessReport;
import dev.muster.platform.Resource;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.TimeoutException;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;

/** One run of a job on workers that are ready for it. */
final class Take<T> {
  private static final Duration SLACK = Duration.ofSeconds(20);

  private final Job job;
  private final Order<T> order;
  private final List<Worker> workers;
  private final IntConsumer cutOff;
  private final Map<Integer, ProcessReport> reports = new TreeMap<>();
  private final Map<Integer, T> answers = new TreeMap<>();
  private final List<Breach> breaches = new ArrayList<>();

  Take(Job job, Order<T> order, List<Worker> workers, IntConsumer cutOff) {
    this.cutOff = cutOff;
    this.job = job;
    this.order = order;
    this.workers = workers;
  }

  /** Follows every process to its end, and closes the workers that are no longer fit for use. */
  Played<T> play(UniqueId id) throws InterruptedException {
    Duration limit = job.timeout().multipliedBy(2).plus(SLACK);
    Set<Integer> running = new TreeSet<>();
    for (int process = 0; process < workers.size(); process++) {
      workers.get(process).send(errand(order, id.text(), process, limit));
      running.add(process);
    }
    long end = System.nanoTime() + limit.plus(SLACK).toNanos();
    while (!running.isEmpty() && System.nanoTime() - end < 0) {
      for (int process : List.copyOf(running)) {
        if (hasEnded(process)) {
          running.remove(process);
        }
      }
    }
    running.forEach(process -> reports.put(process, silent(process)));
    collectReports();
    Audit audit = new Audit(breaches, namesLeft(), "");
    Run run =
        new Run(job.trial(), job.layout(), job.timeout(), List.copyOf(reports.values()), audit);
    return new Played<>(run, List.copyOf(answers.values()));
  }

  private static <T> Errand<?> errand(Order<T> order, String id, int process, Duration limit) {
    return worker -> worker.play(order, id, process, limit);
  }

  @SuppressWarnings("unchecked") // The errand's result.
  private boolean hasEnded(int process) throws InterruptedException {
    Reply reply;
    try {
      reply = workers.get(process).glance().orElse(null);
    } catch (TimeoutException stillRunning) {
      return false;
    }
    if (reply instanceof Reply.Done(Object result)) {
      answers.putAll((Map<Integer, T>) result);
    } else if (reply instanceof Reply.CutMeOff) {
      cutOff.accept(job.layout().hostOfProcess().get(process));
      workers.get(process).confirm();
      return false;
    } else if (reply instanceof Reply.KillMe(String report)) {
      workers.get(process).kill();
      reports.put(process, ProcessReport.fromJson(report).killed());
    } else {
      breaches.add(new Breach(Breach.Kind.VIOLATION, "process " + process + " crashed"));
      reports.put(process, silent(process).killed());
    }
    return true;
  }

  /** Only now, since a rank keeps what it has lent until the last of its peers lets go. */
  private void collectReports() throws InterruptedException {
    reports.keySet().forEach(process -> workers.get(process).close());
    for (int process = 0; process < workers.size(); process++) {
      if (!reports.containsKey(process)) {
        Worker worker = workers.get(process);
        ProcessReport report =
            ProcessReport.fromJson(Worker.askAll(List.of(worker), RankProcess::report).getFirst());
        reports.put(process, report);
        if (!report.held().isEmpty()
            || report.outcomes().stream()
                .anyMatch(rank -> rank.ending() == Outcome.Ending.UNFINISHED)) {
          worker.close();
        }
      }
    }
  }

  private Set<String> namesLeft() {
    return reports.values().stream()
        .flatMap(report -> report.held().stream())
        .filter(held -> held.resource() == Resource.NAME && Files.exists(Path.of(held.handle())))
        .map(LedgerEntry::handle)
        .collect(Collectors.toSet());
  }

  private ProcessReport silent(int process) {
    return ProcessReport.silent(job.layout().ranksIn(process));
  }
}
