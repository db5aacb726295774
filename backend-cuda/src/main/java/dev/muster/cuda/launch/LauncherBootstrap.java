package dev.muster.cuda.launch;

import dev.muster.Bootstrap;
import dev.muster.MusterException;
import dev.muster.Result;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * All-gathers through the launcher, on a thread that is given up at the time-out.
 *
 * <p>A process connects once and for all, since not every launcher lets it connect again, and
 * disconnects as it exits.
 */
record LauncherBootstrap(int rank, int size, Duration timeout, Supplier<KeyValueClient> connect)
    implements Bootstrap {
  private static final Duration GOODBYE_TIME = Duration.ofSeconds(2);
  private static @Nullable KeyValueClient client;

  @Override
  public List<byte[]> allGather(byte[] value) throws InterruptedException {
    return within(timeout, () -> exchange(connect, value, size));
  }

  private static synchronized List<byte[]> exchange(
      Supplier<KeyValueClient> connect, byte[] value, int size) {
    if (client == null) {
      client = connect.get();
      Runtime.getRuntime()
          .addShutdownHook(new Thread(LauncherBootstrap::sayGoodbye, "muster-launcher-exit"));
    }
    return client.allGather(value, size);
  }

  private static synchronized boolean disconnect() {
    Objects.requireNonNull(client).disconnect();
    return true;
  }

  private static void sayGoodbye() {
    try {
      var _ = within(GOODBYE_TIME, LauncherBootstrap::disconnect);
    } catch (MusterException | InterruptedException _) {
      // The launcher is gone or stuck, and the process is ending anyway.
    }
  }

  private static <T> T within(Duration timeout, Callable<T> work) throws InterruptedException {
    FutureTask<T> task = new FutureTask<>(work);
    Thread.ofPlatform().daemon().name("muster-launcher").start(task);
    try {
      return task.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof MusterException known
          ? known
          : new IllegalStateException(e.getCause());
    } catch (TimeoutException e) {
      throw LaunchErrors.of(
          Result.TIMEOUT,
          "not every rank came to the launcher's exchange within " + timeout.toMillis() + " ms",
          "Have every process of the job join, or raise MUSTER_TIMEOUT.");
    }
  }
}
