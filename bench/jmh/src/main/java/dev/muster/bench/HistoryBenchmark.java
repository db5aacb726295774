package dev.muster.bench;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.UniqueId;
import dev.muster.core.context.Identity;
import dev.muster.core.context.JoinContext;
import dev.muster.core.control.Activity;
import dev.muster.core.control.History;
import dev.muster.core.schedule.StreamCall;
import dev.muster.core.settings.Settings;
import dev.muster.cuda.HostBackend;
import dev.muster.platform.Platform;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * What a call pays for the history, the counters and the check for a flight recorder, beside the
 * quickest all-reduce that there is: 128 B between two CPU ranks.
 */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(value = 1, jvmArgs = "--enable-native-access=ALL-UNNAMED")
@Warmup(iterations = 4, time = 1)
@Measurement(iterations = 5, time = 1)
public class HistoryBenchmark {
  private static final int COUNT = 32;

  /** A rank's history, with no job round it. */
  @State(Scope.Thread)
  public static class Recording {
    private final Platform platform = HostBackend.platform();
    private final Settings settings = Settings.read(platform, Options.defaults(), true);
    private final History history =
        new Activity(JoinContext.of(platform, settings, Identity.ofJob(settings.options()), 0, 2))
            .history();
    private final StreamCall call =
        new StreamCall(
            StreamCall.Kind.ALL_REDUCE,
            0,
            0,
            COUNT,
            DataType.FLOAT32,
            ReduceOp.SUM,
            0,
            null,
            List.of());
  }

  /** Rank 0, and a thread on which rank 1 makes calls until the job is aborted. */
  @State(Scope.Thread)
  public static class Pair {
    private final Backend backend = HostBackend.open();
    private final UniqueId id = backend.newId();
    private final Thread peer = Thread.ofPlatform().daemon().start(this::follow);
    private final Communicator communicator = backend.join(id, 0, 2, Options.defaults());
    private final long values = newValues();

    private void follow() {
      long own = newValues();
      try (Communicator other = backend.join(id, 1, 2, Options.defaults())) {
        while (true) {
          allReduce(other, own);
        }
      } catch (MusterException aborted) {
        // Any other failure reaches rank 0 too, and ends the benchmark there.
      }
    }

    /** Ends the job. */
    @TearDown
    public void close() throws InterruptedException {
      communicator.abort();
      peer.join();
      communicator.close();
      backend.close();
    }
  }

  /** All that one operation does to the history, which also keeps the counters. */
  @Benchmark
  public void recordOneCall(Recording rank) {
    rank.history.begin(rank.call);
    rank.history.end(0);
  }

  /** A whole call, that work included. */
  @Benchmark
  public void smallAllReduce(Pair pair) {
    allReduce(pair.communicator, pair.values);
  }

  private static long newValues() {
    return Arena.global().allocate(4096, 4096).address();
  }

  private static void allReduce(Communicator communicator, long values) {
    communicator.allReduce(values, values + 2048, COUNT, DataType.FLOAT32, ReduceOp.SUM, 0);
  }
}
