package dev.muster.sim.machine.file;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/**
 * The keys of one kind of object in a machine file, each with the change that it makes. They are
 * applied in the order of their definition, so the order in a file never matters.
 */
final class Keys<T> {
  private final Map<String, BiFunction<T, Value, T>> changes = new LinkedHashMap<>();

  Keys<T> key(String name, BiFunction<T, Value, T> change) {
    changes.put(name, change);
    return this;
  }

  Keys<T> include(Keys<T> others) {
    changes.putAll(others.changes);
    return this;
  }

  /** A key that the caller reads for itself, or that is only for people. */
  Keys<T> allow(String name) {
    return key(name, (unchanged, _) -> unchanged);
  }

  T apply(T start, Value object) {
    Map<String, Value> members = object.only(List.copyOf(changes.keySet())).members();
    T result = start;
    for (Map.Entry<String, BiFunction<T, Value, T>> change : changes.entrySet()) {
      Value value = members.get(change.getKey());
      if (value != null) {
        T before = result;
        result = value.blamed(() -> change.getValue().apply(before, value));
      }
    }
    return result;
  }
}
