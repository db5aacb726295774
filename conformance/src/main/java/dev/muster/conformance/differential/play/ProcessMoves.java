package dev.muster.conformance.differential.play;

import dev.muster.platform.Self;
import dev.muster.platform.Tasks;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** The process itself, and its threads, locks and clock. */
final class ProcessMoves {
  static final List<Action> ALL =
      List.of(
          new Action("self", 1, ProcessMoves::self),
          new Action("random", 1, ProcessMoves::random),
          new Action("affinity", 2, ProcessMoves::affinity),
          new Action("sleep", 1, ProcessMoves::sleep),
          new Action("monitor", 3, ProcessMoves::monitor),
          new Action("wake a task", 2, ProcessMoves::wakeTask));

  private static final long PATIENCE_NANOS = 5_000_000_000L;
  private static final int NO_SUCH_CPU = 8191;

  private record Token(int number) {}

  private ProcessMoves() {}

  private static void self(MoveEnvironment env) {
    Self self = env.platform.self();
    env.say(self.pid() > 0);
    env.say(
        self.variableNames().contains("MUSTER_NEVER_SET")
            ? "listed"
            : self.environment("MUSTER_NEVER_SET"));
    env.say(self.logger().getName());
    self.once(Token.class, () -> new Token(1));
    env.say(self.once(Token.class, () -> new Token(2)).number());
  }

  private static void random(MoveEnvironment env) {
    int count = env.oneOf(0, 16, 300);
    byte[] bytes = env.platform.self().random(count);
    env.say(bytes.length);
    env.say(Arrays.equals(bytes, env.platform.self().random(count)));
  }

  private static void affinity(MoveEnvironment env) {
    Self self = env.platform.self();
    BitSet all = self.affinity();
    BitSet asked = new BitSet();
    asked.set(all.nextSetBit(0), env.oneIn(2));
    asked.set(NO_SUCH_CPU, env.oneIn(2));
    if (env.attempt(() -> self.setAffinity(asked))) {
      env.say(self.affinity().cardinality());
      self.setAffinity(all);
    }
    env.say(self.affinity().equals(all));
  }

  private static void sleep(MoveEnvironment env) {
    Tasks tasks = env.platform.tasks();
    long nanos = env.oneOf(-1, 0, 50_000);
    long start = tasks.nanoTime();
    if (env.oneIn(3)) {
      Thread.currentThread().interrupt();
    }
    try {
      tasks.sleep(nanos);
      env.say(tasks.nanoTime() - start >= nanos);
    } catch (InterruptedException e) {
      env.say("interrupted");
    }
    env.say(Thread.interrupted());
  }

  /** With the lock held twice, once or not at all. */
  private static void monitor(MoveEnvironment env) throws InterruptedException {
    Tasks.Monitor monitor = env.platform.tasks().newMonitor();
    int depth = env.below(3);
    for (int i = 0; i < depth; i++) {
      monitor.lock();
    }
    switch (env.below(3)) {
      case 0 -> monitor.await(env.oneOf(-1, 0, 1000));
      case 1 -> monitor.signalAll();
      default -> monitor.unlock();
    }
    for (int i = 0; i < depth; i++) {
      monitor.unlock();
      env.say("unlocked");
    }
  }

  private static void wakeTask(MoveEnvironment env) throws InterruptedException {
    Tasks.Monitor monitor = env.platform.tasks().newMonitor();
    AtomicBoolean go = new AtomicBoolean();
    AtomicBoolean interrupted = new AtomicBoolean();
    Tasks.Task task =
        env.platform.tasks().start("waiter", () -> interrupted.set(!await(monitor, go)));
    env.say(task.join(env.oneOf(-1, 0, 1000)));
    if (env.oneIn(2)) {
      task.interrupt();
    } else {
      monitor.lock();
      go.set(true);
      monitor.signalAll();
      monitor.unlock();
    }
    env.say(task.join(PATIENCE_NANOS));
    env.say(interrupted.get());
  }

  private static boolean await(Tasks.Monitor monitor, AtomicBoolean go) {
    monitor.lock();
    try {
      while (!go.get()) {
        monitor.await(Long.MAX_VALUE);
      }
      return true;
    } catch (InterruptedException e) {
      return false;
    } finally {
      monitor.unlock();
    }
  }
}
