package dev.muster.cli.process;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.cli.job.Job;
import dev.muster.cli.job.Script;
import dev.muster.cli.job.Wire;
import dev.muster.cli.process.Message.Kind;
import dev.muster.conformance.worker.Census;
import dev.muster.conformance.worker.WorkerJvm;
import dev.muster.conformance.worker.WorkerPool;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;

/** The worker processes of one job, by their numbers in its layout. */
final class Crew implements AutoCloseable {
  private static final Duration ANSWER_TIME = Duration.ofMinutes(2);
  private static final int RECOUNTS = 10;
  private static final Duration RECOUNT_GAP = Duration.ofMillis(20);

  /** These workers are no benchmark, and the optimising compiler would slow their start. */
  private static final List<String> QUICK_START = List.of("-XX:TieredStopAtLevel=1");

  private final Job job;
  private final Script script;
  private final boolean reused;
  private final WorkerPool pool;
  private final Map<Integer, WorkerJvm> ready = new TreeMap<>();

  Crew(Job job, Script script, boolean reused) {
    this.job = job;
    this.script = script;
    this.reused = reused;
    this.pool =
        new WorkerPool(() -> WorkerJvm.start(RankWorker.class, job.environment(), QUICK_START));
  }

  int size() {
    return job.layout().processCount();
  }

  /** Starts the workers that are missing. */
  void fill() throws InterruptedException {
    start(
        IntStream.range(0, size()).filter(process -> !ready.containsKey(process)).boxed().toList());
  }

  /** Starts workers side by side, and waits until they are ready. */
  void start(List<Integer> missing) throws InterruptedException {
    missing.forEach(process -> ready.put(process, pool.get(process)));
    for (int process : missing) {
      send(process, Kind.SETUP, Wire.write(new Message.Setup(job, process, script, reused)));
    }
    for (int process : missing) {
      answer(process, Kind.SETUP);
    }
  }

  boolean has(int process) {
    return ready.containsKey(process);
  }

  WorkerJvm worker(int process) {
    return Objects.requireNonNull(ready.get(process));
  }

  void send(int process, Kind kind, String body) {
    worker(process).send(Message.text(kind, body));
  }

  void retire(int process) {
    ready.remove(process);
    pool.retire(process);
  }

  /** What each worker holds, by process. */
  Map<Integer, Census> census() throws InterruptedException {
    Map<Integer, Census> all = new TreeMap<>();
    ready.keySet().forEach(process -> send(process, Kind.CENSUS, ""));
    for (int process : ready.keySet()) {
      all.put(process, Wire.read(answer(process, Kind.CENSUS), Census.class));
    }
    return all;
  }

  /**
   * What these workers hold in all, once it is no more than {@code before} or they have had a
   * moment: a thread that has finished its work is not yet gone.
   */
  Census recount(Set<Integer> processes, Census before) throws InterruptedException {
    for (int count = 1; ; count++) {
      Census now = total(census(), processes);
      if (count == RECOUNTS || now.growthSince(before).isEmpty()) {
        return now;
      }
      Thread.sleep(RECOUNT_GAP);
    }
  }

  /** What all workers hold, once two counts in a row agree. */
  Census steadyCensus() throws InterruptedException {
    Census now = Census.total(census().values());
    for (int count = 1; count < RECOUNTS; count++) {
      Thread.sleep(RECOUNT_GAP);
      Census before = now;
      now = Census.total(census().values());
      if (now.equals(before)) {
        break;
      }
    }
    return now;
  }

  static Census total(Map<Integer, Census> all, Set<Integer> processes) {
    return Census.total(processes.stream().map(all::get).toList());
  }

  @Override
  public void close() {
    pool.close();
  }

  private String answer(int process, Kind expected) throws InterruptedException {
    String trouble;
    try {
      Optional<Message> message = worker(process).receive(ANSWER_TIME).map(Message::parse);
      if (message.isPresent() && message.get().kind() == expected) {
        return message.get().body();
      }
      trouble = message.map(other -> "answered " + other.kind()).orElse("ended");
    } catch (TimeoutException e) {
      trouble = "does not answer";
    }
    throw new MusterException(
        Result.SYSTEM_ERROR,
        "staging the job",
        "the process of ranks " + job.layout().ranksIn(process) + " " + trouble,
        "Its own words, if it had any, are on standard error.");
  }
}
