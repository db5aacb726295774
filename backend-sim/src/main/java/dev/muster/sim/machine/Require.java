package dev.muster.sim.machine;

import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/** Argument checks whose messages can be shown to the author of a machine file. */
final class Require {
  private Require() {}

  static void that(boolean condition, String problem) {
    if (!condition) {
      throw new IllegalArgumentException(problem);
    }
  }

  static void within(String what, long value, long least, long most) {
    if (value < least || value > most) {
      String range = most == Long.MAX_VALUE ? "at least " + least : least + " to " + most;
      throw new IllegalArgumentException(what + " must be " + range + ", not " + value);
    }
  }

  /** A speed or a latency, which is 0 where it is not stated. */
  static void figure(String what, double value) {
    if (value != 0 && !(value >= 0.001 && value <= 1_000_000)) {
      throw new IllegalArgumentException(what + " must be 0.001 to 1000000, not " + value);
    }
  }

  static void absolute(String path) {
    that(path.startsWith("/") && path.length() > 1, "'" + path + "' is not an absolute path");
  }

  /** A copy whose order is the same in every JVM, as a replayable simulation needs. */
  static <K, V> Map<K, V> sorted(Map<K, V> map) {
    return Collections.unmodifiableMap(new TreeMap<>(map));
  }

  static <K, V> Map<K, V> put(Map<K, V> map, K key, V value) {
    Map<K, V> copy = new TreeMap<>(map);
    copy.put(key, value);
    return copy;
  }
}
