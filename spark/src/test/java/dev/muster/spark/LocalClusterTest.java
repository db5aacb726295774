package dev.muster.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.cuda.HostBackend;
import java.io.IOException;
import java.io.Serializable;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/** A real master and worker, and an executor JVM for each task. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "the host backend needs Linux")
class LocalClusterTest {
  private record Seen(int rank, long pid, int gpu, String network, float sum)
      implements Serializable {}

  @Test
  @Timeout(240)
  void anAllReduceIsRightInABarrierStage(@TempDir Path folder) throws IOException {
    try (JavaSparkContext spark = new JavaSparkContext(cluster(folder))) {
      for (boolean overNetwork : List.of(false, true)) {
        List<Seen> seen =
            spark
                .parallelize(List.of(3f, 4f), 2)
                .rdd()
                .barrier()
                .<Seen>mapPartitions(new Task(overNetwork), false, ClassTag.apply(Seen.class))
                .toJavaRDD()
                .collect();
        assertThat(seen).extracting(Seen::sum).containsExactly(7f, 7f);
        assertThat(seen).extracting(Seen::rank).containsExactly(0, 1);
        assertThat(seen).extracting(Seen::pid).doesNotHaveDuplicates();
        assertThat(seen).extracting(Seen::gpu).containsExactlyInAnyOrder(2, 5);
        assertThat(seen).extracting(Seen::network).containsOnly(overNetwork ? "Socket" : "");
      }
    }
  }

  private static SparkConf cluster(Path folder) throws IOException {
    // A worker looks for an installation, but the executors' classes come from this class path.
    Files.createDirectory(folder.resolve("jars"));
    System.setProperty("spark.test.home", folder.toString());
    System.setProperty("spark.testing", "true");
    Path gpus =
        Files.writeString(
            folder.resolve("gpus.json"),
            """
            [{"id": {"componentName": "spark.worker", "resourceName": "gpu"}, "addresses": ["2", "5"]}]
            """);
    return new SparkConf()
        .setMaster("local-cluster[1,2,1024]")
        .setAppName("muster")
        .set("spark.ui.enabled", "false")
        .set("spark.master.rest.enabled", "false")
        .set("spark.local.dir", folder.toString())
        .set("spark.worker.resourcesFile", gpus.toString())
        .set("spark.worker.resource.gpu.amount", "2")
        .set("spark.executor.resource.gpu.amount", "1")
        .set("spark.task.resource.gpu.amount", "1")
        .set("spark.executor.cores", "1")
        .set("spark.executor.memory", "512m")
        .set("spark.scheduler.barrier.maxConcurrentTasksCheck.interval", "1s")
        .set("spark.scheduler.barrier.maxConcurrentTasksCheck.maxFailures", "180")
        .set("spark.executor.extraClassPath", System.getProperty("java.class.path"))
        .set(
            "spark.executor.extraJavaOptions",
            "--enable-native-access=ALL-UNNAMED -XX:TieredStopAtLevel=1 \"-Djdk.net.hosts.file="
                + System.getProperty("jdk.net.hosts.file")
                + "\"");
  }

  private record Task(boolean overNetwork)
      implements scala.Function1<scala.collection.Iterator<Float>, scala.collection.Iterator<Seen>>,
          Serializable {
    @Override
    public scala.collection.Iterator<Seen> apply(scala.collection.Iterator<Float> rows) {
      BarrierTaskContext task = BarrierTaskContext.get();
      Options options = Options.defaults().cpu(true).forceNetwork(overNetwork);
      float[] value = {rows.next()};
      try (Backend backend = HostBackend.open();
          Communicator comm = BarrierTasks.join(task, backend, options);
          Buffer buffer = comm.allocate(Float.BYTES)) {
        buffer.write(0, MemorySegment.ofArray(value));
        comm.allReduce(buffer, buffer, 1, DataType.FLOAT32, ReduceOp.SUM, comm.stream());
        comm.await(comm.stream());
        buffer.read(0, MemorySegment.ofArray(value));
        String address = task.resourcesJMap().get("gpu").addresses()[0];
        Seen seen =
            new Seen(
                comm.rank(),
                ProcessHandle.current().pid(),
                GpuAddress.ordinalOf(address, backend.platform()),
                comm.network().orElse(""),
                value[0]);
        return CollectionConverters.asScala(List.of(seen).iterator());
      }
    }
  }
}
