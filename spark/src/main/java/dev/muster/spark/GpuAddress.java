package dev.muster.spark;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.platform.Driver;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.stream.Stream;

/** Reads Spark's address of a GPU, which is whatever the cluster's discovery script printed. */
final class GpuAddress {
  private static final String STEP = "finding the task's GPU";

  private GpuAddress() {}

  static int ordinalOf(String address, Platform platform) {
    List<String> visible =
        platform.self().environment("CUDA_VISIBLE_DEVICES").stream()
            .flatMap(list -> Stream.of(list.split(",", -1)))
            .map(String::strip)
            .toList();
    if (visible.contains(address)) {
      return visible.indexOf(address);
    } else if (address.matches("\\d{1,9}")) {
      return Integer.parseInt(address);
    }
    try {
      Driver driver = platform.driver();
      driver.init(0);
      for (int ordinal = 0; ordinal < driver.deviceCount(); ordinal++) {
        if (address.endsWith("-" + driver.uuid(ordinal))) {
          return ordinal;
        }
      }
    } catch (PlatformException e) {
      throw new MusterException(
          Result.SYSTEM_ERROR,
          STEP,
          String.valueOf(e.getMessage()),
          "Run `muster doctor` on the executor's host.");
    }
    throw new MusterException(
        Result.INVALID_DEVICE_INDEX,
        STEP,
        "Spark assigned GPU '" + address + "', which this process cannot see",
        "Have the discovery script print indices or UUIDs, or set Options.device.");
  }
}
