package com.example.spark;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.cuda.CudaBackend;
import dev.muster.cuda.HostBackend;
import dev.muster.spark.BarrierTasks;
import java.io.Serializable;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Function1;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/** Fits a line by gradient descent. Each task keeps its own points, and all-reduces gradients. */
public final class FitLine {
  private static final int STEPS = 300;
  private static final double RATE = 0.5;

  record Point(double x, double y) implements Serializable {}

  record Line(double slope, double intercept) implements Serializable {}

  private FitLine() {}

  /** Fits points on y = 3x + 1, with as many tasks as the cluster runs at once. */
  public static void main(String[] args) {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("fit a line"))) {
      List<Point> points =
          IntStream.range(0, 1000).mapToObj(i -> new Point(i / 1e3, 3 * i / 1e3 + 1)).toList();
      System.out.println(fit(spark.parallelize(points)).getFirst());
    }
  }

  /** The line that each task arrives at. */
  static List<Line> fit(JavaRDD<Point> points) {
    return points
        .rdd()
        .barrier()
        .<Line>mapPartitions(new Task(), false, ClassTag.apply(Line.class))
        .toJavaRDD()
        .collect();
  }

  private static Line descend(Communicator comm, Buffer buffer, List<Point> points) {
    Line line = new Line(0, 0);
    for (int step = 0; step < STEPS; step++) {
      double[] sums = {0, 0, points.size()};
      for (Point point : points) {
        double error = line.slope() * point.x() + line.intercept() - point.y();
        sums[0] += error * point.x();
        sums[1] += error;
      }
      buffer.write(0, MemorySegment.ofArray(sums));
      comm.allReduce(buffer, buffer, sums.length, DataType.FLOAT64, ReduceOp.SUM, comm.stream());
      comm.await(comm.stream());
      buffer.read(0, MemorySegment.ofArray(sums));
      line =
          new Line(
              line.slope() - RATE * sums[0] / sums[2], line.intercept() - RATE * sums[1] / sums[2]);
    }
    return line;
  }

  private record Task() implements Function1<Iterator<Point>, Iterator<Line>>, Serializable {
    @Override
    public Iterator<Line> apply(Iterator<Point> rows) {
      BarrierTaskContext task = BarrierTaskContext.get();
      try (Backend backend =
              task.resourcesJMap().containsKey("gpu") ? CudaBackend.open() : HostBackend.open();
          Communicator comm = BarrierTasks.join(task, backend, Options.defaults());
          Buffer buffer = comm.allocate(3L * Double.BYTES)) {
        Line line = descend(comm, buffer, CollectionConverters.asJava(rows.toVector()));
        return CollectionConverters.asScala(List.of(line).iterator());
      }
    }
  }
}
