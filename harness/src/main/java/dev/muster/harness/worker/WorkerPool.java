package dev.muster.harness.worker;

import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/** Numbered workers that serve one job after another. The dead are replaced. Not thread-safe. */
public final class WorkerPool implements AutoCloseable {
  private final Supplier<WorkerJvm> starter;
  private final Map<Integer, WorkerJvm> workers = new TreeMap<>();

  /** A pool that starts workers as they are asked for. */
  public WorkerPool(Supplier<WorkerJvm> starter) {
    this.starter = starter;
  }

  /** The worker with this number, newly started if there is none or it has ended. */
  public WorkerJvm get(int number) {
    WorkerJvm worker = workers.get(number);
    if (worker == null || !worker.isAlive()) {
      worker = starter.get();
      workers.put(number, worker);
    }
    return worker;
  }

  /** Ends a worker that is no longer fit for use. */
  public void retire(int number) {
    WorkerJvm worker = workers.remove(number);
    if (worker != null) {
      worker.close();
    }
  }

  /** Ends all workers. */
  @Override
  public void close() {
    workers.values().forEach(WorkerJvm::kill);
    workers.values().forEach(WorkerJvm::close);
    workers.clear();
  }
}
