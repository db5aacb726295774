package dev.muster.cli.doctor;

import dev.muster.cli.console.Units;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;

/** A hung driver blocks for ever in calls that have no time-out. This gives up on them. */
final class DriverWatchdog {
  private static final String FINISHED = "";

  private DriverWatchdog() {}

  /** A step that did not end in time. Its thread is left behind, as a daemon. */
  static final class Stuck extends Exception {
    private static final long serialVersionUID = 1;

    private final String step;

    private Stuck(String step, Duration limit) {
      super("there was no answer in " + Units.format(limit) + ", so nothing more was examined");
      this.step = step;
    }

    Check check() {
      return Check.failed(
          step,
          String.valueOf(getMessage()),
          "If nvidia-smi hangs too, look for Xid errors in dmesg and reboot. On a slow machine, raise --timeout.");
    }
  }

  /** Runs work that names each of its steps as it begins, and gives each step {@code limit}. */
  static <T> T run(Duration limit, Function<Consumer<String>, T> work)
      throws Stuck, InterruptedException {
    BlockingQueue<String> steps = new LinkedBlockingQueue<>();
    CompletableFuture<T> result =
        CompletableFuture.supplyAsync(
                () -> work.apply(steps::add),
                task -> Thread.ofPlatform().daemon().name("doctor").start(task))
            .whenComplete((_, _) -> steps.add(FINISHED));
    for (String step = "start"; !step.equals(FINISHED); ) {
      String next = steps.poll(TimeUnit.NANOSECONDS.convert(limit), TimeUnit.NANOSECONDS);
      if (next == null) {
        throw new Stuck(step, limit);
      }
      step = next;
    }
    try {
      return result.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }
}
