package dev.muster.spark;

import dev.muster.Bootstrap;
import dev.muster.MusterException;
import dev.muster.Result;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.apache.spark.BarrierTaskContext;

/** Spark's all-gather, held to Muster's time-out: by itself it waits for a year. */
record StageBootstrap(BarrierTaskContext task, Duration timeout) implements Bootstrap {
  @Override
  public int rank() {
    return task.partitionId();
  }

  @Override
  public int size() {
    return task.numPartitions();
  }

  @Override
  public List<byte[]> allGather(byte[] value) throws InterruptedException, ExecutionException {
    FutureTask<String[]> call =
        new FutureTask<>(() -> task.allGather(Base64.getEncoder().encodeToString(value)));
    Thread.ofPlatform().daemon().name("muster-spark-" + rank()).start(call);
    try {
      return Stream.of(call.get(timeout.toNanos(), TimeUnit.NANOSECONDS))
          .map(Base64.getDecoder()::decode)
          .toList();
    } catch (TimeoutException e) {
      throw new MusterException(
          Result.TIMEOUT,
          "bootstrapping",
          "not every task of the stage came within " + timeout.toMillis() + " ms",
          "Have every task join, even one with an empty partition, or raise MUSTER_TIMEOUT.");
    } finally {
      call.cancel(true);
    }
  }
}
