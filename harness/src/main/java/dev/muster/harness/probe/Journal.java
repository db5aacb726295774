package dev.muster.harness.probe;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Numbers one process's passes through points, and keeps them if asked to. Thread-safe. */
final class Journal {
  private final Map<Integer, Map<String, int[]>> counts = new HashMap<>();
  private final List<Passage> passages = new ArrayList<>();

  /** Counts a pass, and returns its number. */
  synchronized int count(int rank, String point) {
    return ++counts.computeIfAbsent(rank, _ -> new HashMap<>())
        .computeIfAbsent(point, _ -> new int[1])[0];
  }

  /** Keeps a pass that has begun, and returns its place for {@link #end}. */
  synchronized int begin(Site site, String thread, long nanos) {
    passages.add(
        new Passage(
            site.rank(), thread, site.point(), site.nth(), nanos, nanos, Passage.UNFINISHED));
    return passages.size() - 1;
  }

  synchronized void end(int place, long nanos, String result) {
    Passage begun = passages.get(place);
    passages.set(
        place,
        new Passage(
            begun.rank(),
            begun.thread(),
            begun.point(),
            begun.nth(),
            begun.startNanos(),
            nanos,
            result));
  }

  synchronized List<Passage> passages() {
    return List.copyOf(passages);
  }
}
