package com.example.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.example.spark.FitLine.Line;
import com.example.spark.FitLine.Point;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(value = OS.LINUX, disabledReason = "the host backend needs Linux")
class FitLineTest {
  @Test
  void tasksWithOnePointEachFindTheLineThroughBoth() {
    SparkConf conf =
        new SparkConf().setMaster("local[2]").setAppName("test").set("spark.ui.enabled", "false");
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      List<Line> lines =
          FitLine.fit(spark.parallelize(List.of(new Point(0, 1), new Point(1, 4)), 2));
      assertThat(lines).hasSize(2).containsOnly(lines.getFirst());
      assertThat(lines.getFirst().slope()).isCloseTo(3, within(1e-6));
      assertThat(lines.getFirst().intercept()).isCloseTo(1, within(1e-6));
    }
  }
}
