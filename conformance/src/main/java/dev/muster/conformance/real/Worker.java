package dev.muster.conformance.real;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.conformance.lab.Parcels;
import dev.muster.conformance.worker.WorkerJvm;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.function.UnaryOperator;

/** The suite's end of one {@link RankProcess}. */
final class Worker implements AutoCloseable {
  private static final Duration ANSWER_TIME = Duration.ofMinutes(3);
  private static final Duration GLANCE = Duration.ofMillis(1);

  private final WorkerJvm jvm;

  /** What makes one worker unfit to stand in for another. */
  record Kind(int process, Map<String, String> variables, boolean contained, boolean hosted) {}

  Worker(Kind kind, boolean onGpus, UnaryOperator<List<String>> housing) {
    // Workers run little code, once or twice, so the optimising compiler would only take their
    // CPUs.
    List<String> command = WorkerJvm.command(RankProcess.class, List.of("-XX:TieredStopAtLevel=1"));
    jvm = WorkerJvm.start(housing.apply(command), kind.variables());
    jvm.send(Boolean.toString(onGpus));
  }

  /** Has all of them run an errand side by side. */
  @SuppressWarnings("unchecked") // Each answers with what the errand gave.
  static <T> List<T> askAll(Collection<Worker> workers, Errand<T> errand)
      throws InterruptedException {
    workers.forEach(worker -> worker.send(errand));
    List<T> results = new ArrayList<>();
    for (Worker worker : workers) {
      results.add((T) worker.result());
    }
    return results;
  }

  /** Waits until each has run the errand that it was sent. */
  static void awaitAll(Collection<Worker> workers) throws InterruptedException {
    for (Worker worker : workers) {
      var _ = worker.result();
    }
  }

  void send(Errand<?> errand) {
    jvm.send(Parcels.wrap(errand));
  }

  /** Its reply, or nothing if it has ended. */
  Optional<Reply> glance() throws InterruptedException, TimeoutException {
    return receive(GLANCE);
  }

  void confirm() {
    jvm.send("");
  }

  boolean isAlive() {
    return jvm.isAlive();
  }

  /** Sends {@code SIGKILL}, without waiting. */
  void kill() {
    jvm.kill();
  }

  @Override
  public void close() {
    jvm.close();
  }

  private Object result() throws InterruptedException {
    String trouble = "ended";
    try {
      Reply reply = receive(ANSWER_TIME).orElse(null);
      if (reply instanceof Reply.Done(Object result)) {
        return result;
      } else if (reply instanceof Reply.Refused refused) {
        throw new MusterException(
            refused.code(), refused.step(), refused.detail(), refused.remedy());
      }
    } catch (TimeoutException e) {
      trouble = "does not answer";
    }
    throw new MusterException(
        Result.SYSTEM_ERROR,
        "running the suite",
        "a worker process " + trouble,
        "Its own words, if it had any, are on standard error.");
  }

  private Optional<Reply> receive(Duration time) throws InterruptedException, TimeoutException {
    return jvm.receive(time).map(parcel -> (Reply) Parcels.unwrap(parcel));
  }
}
