package dev.muster.harness.real;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.harness.worker.Serialization;
import dev.muster.harness.worker.WorkerJvm;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The parent's end of one {@link RankProcess}. */
final class Worker implements AutoCloseable {
  private static final Duration ANSWER_TIME = Duration.ofMinutes(3);

  /** Workers are no benchmark, and the optimising compiler would only take their CPUs. */
  private static final List<String> QUICK_START = List.of("-XX:TieredStopAtLevel=1");

  /** Its input ends even if this JVM is killed, so that no worker stays stopped for ever. */
  private static final String STOP_UNTIL_END_OF_INPUT =
      "kill -STOP $0; read -r line; kill -CONT $0";

  final WorkerJvm jvm;
  private @Nullable Process stopper;

  Worker(RealJob.Launch launch, boolean onGpus) {
    List<String> command = new ArrayList<>(launch.prefix());
    command.addAll(WorkerJvm.command(RankProcess.class, QUICK_START));
    jvm = WorkerJvm.start(command, launch.variables());
    jvm.send(Boolean.toString(onGpus));
  }

  /** Has workers answer a query side by side. */
  static <T> List<T> askAll(Collection<Worker> workers, RankProcess.Query<T> query)
      throws InterruptedException {
    return askEach(List.copyOf(workers), _ -> query);
  }

  /** As {@link #askAll}, with a query for each index of the list. */
  @SuppressWarnings("unchecked") // Each replies with what its query gave.
  static <T> List<T> askEach(List<Worker> workers, IntFunction<RankProcess.Query<T>> queries)
      throws InterruptedException {
    for (int i = 0; i < workers.size(); i++) {
      RankProcess.Query<T> query = queries.apply(i);
      workers.get(i).send(process -> process.send(new WorkerMessage.Reply(query.ask(process))));
    }
    List<T> results = new ArrayList<>();
    for (Worker worker : workers) {
      results.add((T) worker.reply());
    }
    return results;
  }

  void send(RankProcess.Command command) {
    jvm.send(Serialization.write(command));
  }

  /** Its next message, or nothing if it has ended. */
  Optional<WorkerMessage> receive(Duration timeout) throws InterruptedException, TimeoutException {
    return jvm.receive(timeout).map(text -> (WorkerMessage) Serialization.read(text));
  }

  /** Lets the threads go on that wait for a request. */
  void resume(WorkerMessage.Request request) {
    send(process -> process.resume(request));
  }

  /** Sends {@code SIGSTOP}. */
  void stop() {
    try {
      if (stopper == null) {
        stopper =
            new ProcessBuilder("sh", "-c", STOP_UNTIL_END_OF_INPUT, Long.toString(jvm.pid()))
                .start();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  boolean isStopped() {
    return stopper != null;
  }

  /** Sends {@code SIGCONT}, if it is stopped, and ends its stall. */
  void wake() {
    if (stopper != null) {
      try {
        stopper.getOutputStream().close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      var _ = stopper.onExit().join();
      stopper = null;
      resume(WorkerMessage.Request.STALL);
    }
  }

  @Override
  public void close() {
    jvm.kill();
    wake();
    jvm.close();
  }

  private Object reply() throws InterruptedException {
    String trouble;
    try {
      WorkerMessage message = receive(ANSWER_TIME).orElse(null);
      if (message instanceof WorkerMessage.Reply(Object result)) {
        return result;
      } else if (message instanceof WorkerMessage.Refusal refusal) {
        throw new MusterException(
            refusal.code(), refusal.step(), refusal.detail(), refusal.remedy());
      }
      trouble =
          message == null ? "ended" : "sent " + message.getClass().getSimpleName() + " unasked";
    } catch (TimeoutException e) {
      trouble = "does not answer";
    }
    throw new MusterException(
        Result.SYSTEM_ERROR,
        "running the ranks' processes",
        "a worker process " + trouble,
        "Its own words, if it had any, are on standard error.");
  }
}
