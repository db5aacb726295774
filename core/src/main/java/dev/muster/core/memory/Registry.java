package dev.muster.core.memory;

import dev.muster.core.support.Guard;
import dev.muster.platform.Platform;
import dev.muster.platform.Tasks;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;

/** A process's regions, by address: those of all its communicators. Thread-safe. */
public final class Registry {
  private final Guard guard;

  /** Threads that share a window have a region each at one address. */
  private final NavigableMap<Long, List<Region>> regions = new TreeMap<>();

  private final AtomicLong version = new AtomicLong();

  Registry(Tasks tasks) {
    this.guard = new Guard(tasks);
  }

  public static Registry of(Platform platform) {
    return platform.self().once(Registry.class, () -> new Registry(platform.tasks()));
  }

  /** Changes whenever an address may have changed its meaning. */
  public long version() {
    return version.get();
  }

  /** Adds memory that has just been mapped. It stays known, even closed, until it is removed. */
  public Region add(long address, long bytes) {
    Region region = new Region(address, bytes);
    guard.change(
        () -> {
          // The system has given the addresses out again, so a region that starts elsewhere is
          // gone.
          regions.subMap(address, false, region.end(), false).clear();
          regions.computeIfAbsent(address, _ -> new ArrayList<>()).add(region);
        });
    version.incrementAndGet();
    return region;
  }

  /** Forgets a region whose memory has been released. */
  public void remove(Region region) {
    guard.change(
        () ->
            regions.computeIfPresent(
                region.address(),
                (_, same) -> {
                  same.remove(region);
                  return same.isEmpty() ? null : same;
                }));
    version.incrementAndGet();
  }

  /** The last region that a range touches, if any; an open one if there is a choice. */
  public Optional<Region> find(long address, long bytes) {
    return guard.get(
        () ->
            Optional.ofNullable(regions.lowerEntry(address + bytes))
                .flatMap(
                    entry -> entry.getValue().stream().min(Comparator.comparing(Region::isClosed)))
                .filter(region -> region.end() > address));
  }
}
