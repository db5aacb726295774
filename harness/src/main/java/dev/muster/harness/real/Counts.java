package dev.muster.harness.real;

import dev.muster.harness.worker.Census;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Takes the census of workers. */
final class Counts {
  private static final int RECOUNTS = 25;
  private static final Duration RECOUNT_GAP = Duration.ofMillis(20);

  private record Counted(Census census, Map<UUID, Long> freeDeviceBytes) implements Serializable {}

  private final Map<Worker, Counted> counted = new HashMap<>();

  Counts(List<Worker> workers) throws InterruptedException {
    List<Counted> all =
        Worker.askAll(workers, process -> new Counted(Census.take(), process.freeDeviceBytes()));
    for (int i = 0; i < all.size(); i++) {
      counted.put(workers.get(i), all.get(i));
    }
  }

  /** What workers hold, once two counts in a row agree. */
  static Census steady(List<Worker> workers) throws InterruptedException {
    Census now = new Counts(workers).total(workers);
    for (int count = 1; count < RECOUNTS; count++) {
      Thread.sleep(RECOUNT_GAP);
      Census before = now;
      now = new Counts(workers).total(workers);
      if (now.equals(before)) {
        break;
      }
    }
    return now;
  }

  /**
   * What workers hold, once it is no more than {@code before} or they have had a moment: a thread
   * that has finished its work is not yet gone.
   */
  static Census settled(List<Worker> workers, Census before) throws InterruptedException {
    for (int count = 1; ; count++) {
      Census now = new Counts(workers).total(workers);
      if (count == RECOUNTS || now.growthSince(before).isEmpty()) {
        return now;
      }
      Thread.sleep(RECOUNT_GAP);
    }
  }

  /** What some of the workers held. Each GPU counts once. */
  Census total(List<Worker> workers) {
    List<Counted> some = workers.stream().map(counted::get).toList();
    Map<UUID, Long> free = new HashMap<>();
    some.forEach(each -> free.putAll(each.freeDeviceBytes()));
    List<Census> parts = new ArrayList<>(some.stream().map(Counted::census).toList());
    free.values()
        .forEach(bytes -> parts.add(new Census(Map.of(Census.Kind.FREE_DEVICE_BYTES, bytes))));
    return Census.total(parts);
  }
}
