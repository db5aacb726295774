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

  private static void self(Hand hand) {
    Self self = hand.platform.self();
    hand.say(self.pid() > 0);
    hand.say(
        self.variableNames().contains("MUSTER_NEVER_SET")
            ? "listed"
            : self.environment("MUSTER_NEVER_SET"));
    hand.say(self.logger().getName());
    self.once(Token.class, () -> new Token(1));
    hand.say(self.once(Token.class, () -> new Token(2)).number());
  }

  private static void random(Hand hand) {
    int count = hand.oneOf(0, 16, 300);
    byte[] bytes = hand.platform.self().random(count);
    hand.say(bytes.length);
    hand.say(Arrays.equals(bytes, hand.platform.self().random(count)));
  }

  private static void affinity(Hand hand) {
    Self self = hand.platform.self();
    BitSet all = self.affinity();
    BitSet asked = new BitSet();
    asked.set(all.nextSetBit(0), hand.oneIn(2));
    asked.set(NO_SUCH_CPU, hand.oneIn(2));
    if (hand.attempt(() -> self.setAffinity(asked))) {
      hand.say(self.affinity().cardinality());
      self.setAffinity(all);
    }
    hand.say(self.affinity().equals(all));
  }

  private static void sleep(Hand hand) {
    Tasks tasks = hand.platform.tasks();
    long nanos = hand.oneOf(-1, 0, 50_000);
    long start = tasks.nanoTime();
    if (hand.oneIn(3)) {
      Thread.currentThread().interrupt();
    }
    try {
      tasks.sleep(nanos);
      hand.say(tasks.nanoTime() - start >= nanos);
    } catch (InterruptedException e) {
      hand.say("interrupted");
    }
    hand.say(Thread.interrupted());
  }

  /** With the lock held twice, once or not at all. */
  private static void monitor(Hand hand) throws InterruptedException {
    Tasks.Monitor monitor = hand.platform.tasks().newMonitor();
    int depth = hand.below(3);
    for (int i = 0; i < depth; i++) {
      monitor.lock();
    }
    switch (hand.below(3)) {
      case 0 -> monitor.await(hand.oneOf(-1, 0, 1000));
      case 1 -> monitor.signalAll();
      default -> monitor.unlock();
    }
    for (int i = 0; i < depth; i++) {
      monitor.unlock();
      hand.say("unlocked");
    }
  }

  private static void wakeTask(Hand hand) throws InterruptedException {
    Tasks.Monitor monitor = hand.platform.tasks().newMonitor();
    AtomicBoolean go = new AtomicBoolean();
    AtomicBoolean interrupted = new AtomicBoolean();
    Tasks.Task task =
        hand.platform.tasks().start("waiter", () -> interrupted.set(!await(monitor, go)));
    hand.say(task.join(hand.oneOf(-1, 0, 1000)));
    if (hand.oneIn(2)) {
      task.interrupt();
    } else {
      monitor.lock();
      go.set(true);
      monitor.signalAll();
      monitor.unlock();
    }
    hand.say(task.join(PATIENCE_NANOS));
    hand.say(interrupted.get());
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
