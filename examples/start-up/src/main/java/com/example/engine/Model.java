package com.example.engine;

import dev.muster.platform.Platform;
import java.util.List;

/** A model on disk: two weights, of which the first is in one file and the second in several. */
public final class Model {
  /** The file that holds the number of weights. */
  public static final String INDEX = "/model/index";

  /** For each weight, the files whose numbers add up to it. */
  public static final List<List<String>> FILES =
      List.of(
          List.of("/model/bias"),
          List.of("/model/shard-0", "/model/shard-1", "/model/shard-2", "/model/shard-3"));

  /** The size of the weights in memory. */
  public static final long BYTES = (long) FILES.size() * Float.BYTES;

  private Model() {}

  static float read(Platform platform, int weight) {
    float sum = 0;
    for (String file : FILES.get(weight)) {
      sum += Float.parseFloat(platform.storage().readText(file).orElseThrow());
    }
    return sum;
  }

  static int weightCount(Platform platform) {
    return Integer.parseInt(platform.storage().readText(INDEX).orElseThrow());
  }
}
