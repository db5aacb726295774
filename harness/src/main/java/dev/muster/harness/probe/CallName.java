package dev.muster.harness.probe;

import java.util.HashMap;
import java.util.Map;

/** A call's name with a small number, by which each of a sweep's many calls is counted quickly. */
record CallName(String name, int index) {
  private static final Map<String, CallName> KNOWN = new HashMap<>();

  static synchronized CallName of(String name) {
    return KNOWN.computeIfAbsent(name, _ -> new CallName(name.intern(), KNOWN.size()));
  }

  /** How many have a number so far. */
  static synchronized int count() {
    return KNOWN.size();
  }
}
