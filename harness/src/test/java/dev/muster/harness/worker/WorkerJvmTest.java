package dev.muster.harness.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

class WorkerJvmTest {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  /** Echoes messages, or starts a worker of its own and tells its pid. */
  static final class Echo {
    private Echo() {}

    public static void main(String[] args) throws Exception {
      Parent parent = Parent.connect();
      while (true) {
        String message = parent.receive();
        if (message.equals("spawn")) {
          WorkerJvm child = WorkerJvm.start(Echo.class);
          child.send(Long.toString(child.pid()));
          message = child.receive(PATIENCE).orElseThrow();
        }
        parent.send(message);
      }
    }
  }

  @Test
  void carriesAnyTextAndReplacesTheKilled() throws Exception {
    try (WorkerPool pool = new WorkerPool(() -> WorkerJvm.start(Echo.class))) {
      WorkerJvm worker = pool.get(0);
      worker.send("two\nlines \1 é");
      assertThat(worker.receive(PATIENCE)).contains("two\nlines \1 é");
      assertThatThrownBy(() -> worker.receive(Duration.ofMillis(1)))
          .isInstanceOf(TimeoutException.class);
      assertThat(pool.get(0)).isSameAs(worker);

      worker.kill();
      assertThat(worker.receive(PATIENCE)).isEmpty();
      assertThat(worker.receive(PATIENCE)).isEmpty();
      assertThat(worker.awaitExit(PATIENCE)).hasValue(137);
      assertThat(pool.get(0)).isNotSameAs(worker);
    }
  }

  @Test
  void endsWhenItsParentIsKilled() throws Exception {
    try (WorkerJvm parent = WorkerJvm.start(Echo.class)) {
      parent.send("spawn");
      long pid = Long.parseLong(parent.receive(PATIENCE).orElseThrow());
      ProcessHandle orphan = ProcessHandle.of(pid).orElseThrow();
      parent.kill();

      // A zombie that nobody reaps counts as alive, but has no program any more.
      long deadline = System.nanoTime() + PATIENCE.toNanos();
      while (orphan.info().command().isPresent() && System.nanoTime() < deadline) {
        Thread.sleep(10);
      }
      assertThat(orphan.info().command()).isEmpty();
    }
  }
}
