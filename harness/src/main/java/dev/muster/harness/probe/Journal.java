package dev.muster.harness.probe;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Numbers one process's passes through points, and keeps them if asked to. Thread-safe. */
final class Journal {
  private final Map<Integer, Map<String, int[]>> counts = new HashMap<>();
  private final List<Passage> passages = new ArrayList<>();

  /** Counts a pass, which the rank's {@code own} code or else Muster makes. */
  synchronized Site count(int rank, String point, boolean own) {
    int[] passes =
        counts.computeIfAbsent(rank, _ -> new HashMap<>()).computeIfAbsent(point, _ -> new int[2]);
    return new Site(rank, point, ++passes[0], own ? ++passes[1] : 0);
  }

  /** Keeps a pass that has begun, and returns its place for {@link #end}. */
  synchronized int begin(Site site, String thread, long nanos) {
    passages.add(
        new Passage(
            site.rank(),
            thread,
            site.point(),
            site.nth(),
            site.ownNth(),
            nanos,
            nanos,
            Passage.UNFINISHED));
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
            begun.ownNth(),
            begun.startNanos(),
            nanos,
            result));
  }

  synchronized List<Passage> passages() {
    return List.copyOf(passages);
  }
}
