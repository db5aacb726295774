package dev.muster.harness.worker;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What Linux and the driver say that a job's processes hold. It owes nothing to Muster's ledger.
 *
 * @param counts by kind
 */
public record Census(Map<Kind, Long> counts) implements Serializable {
  /** What is counted. */
  public enum Kind {
    /** Bytes free on the ranks' GPUs, which other programs can change too. */
    FREE_DEVICE_BYTES,
    /** Entries of /proc/self/fd, but for the JVM's jars. */
    DESCRIPTORS,
    /** Mappings of memfds and of files in /dev/shm. */
    SHARED_MAPPINGS,
    /** Java threads, but for the JVM's own. */
    THREADS,
    /** Entries of /dev/shm that are named for Muster or CUDA. */
    SHM_ENTRIES;

    /** The name in words. */
    @Override
    public String toString() {
      return this == SHM_ENTRIES
          ? "/dev/shm entries"
          : name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
  }

  /** Puts the counts in order. */
  public Census {
    counts = Collections.unmodifiableMap(new TreeMap<>(counts));
  }

  /** This process's, and its host's. */
  public static Census take() {
    Map<Kind, Long> counts = new EnumMap<>(Kind.class);

    try {
      counts.put(Kind.DESCRIPTORS, count("/proc/self/fd", Census::isHeldOpen));
      counts.put(
          Kind.SHARED_MAPPINGS,
          Files.readAllLines(Path.of("/proc/self/maps"), StandardCharsets.ISO_8859_1).stream()
              .filter(line -> line.contains("/memfd:") || line.contains(" /dev/shm/"))
              .count());
      counts.put(Kind.THREADS, (long) Thread.activeCount());
      counts.put(
          Kind.SHM_ENTRIES,
          count("/dev/shm", entry -> entry.toString().matches("/dev/shm/(muster|cuda).*")));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new Census(counts);
  }

  /** The census of several processes. What they share is the same in all, and counts once. */
  public static Census total(Collection<Census> processes) {
    Map<Kind, Long> counts = new EnumMap<>(Kind.class);
    for (Census process : processes) {
      process.counts.forEach(
          (kind, count) ->
              counts.merge(kind, count, kind == Kind.SHM_ENTRIES ? Math::max : Long::sum));
    }
    return new Census(counts);
  }

  /** Each kind of which more is held than before, in words. */
  public List<String> growthSince(Census before) {
    List<String> growth = new ArrayList<>();
    counts.forEach(
        (kind, now) -> {
          long then = before.counts.getOrDefault(kind, now);
          if (kind == Kind.FREE_DEVICE_BYTES ? now < then : now > then) {
            growth.add(kind + " went from " + then + " to " + now);
          }
        });
    return growth;
  }

  /** The same, with only some kinds. */
  public Census only(Predicate<Kind> kept) {
    Map<Kind, Long> rest = new TreeMap<>(counts);
    rest.keySet().removeIf(kept.negate());
    return new Census(rest);
  }

  private static long count(String directory, Predicate<Path> counted) throws IOException {
    if (!Files.isDirectory(Path.of(directory))) {
      return 0;
    }
    try (Stream<Path> entries = Files.list(Path.of(directory))) {
      return entries.filter(counted).count();
    }
  }

  /** The JVM opens jars when it first needs them, and reads /proc and /sys now and then. */
  private static boolean isHeldOpen(Path descriptor) {
    try {
      String target = Files.readSymbolicLink(descriptor).toString();
      return !target.matches(".*\\.jar|/proc/(\\d+/fd|meminfo|stat)|/sys/fs/cgroup/.*");
    } catch (IOException closedMeanwhile) {
      return false;
    }
  }
}
