package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.Window;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Remedies;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Storage;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the host has free, as far as it tells. Asking first gives all ranks one answer, and keeps
 * the kernel from ending a process to find the memory.
 */
public record HostCapacity(Platform platform) {
  private static final String MEMINFO = "/proc/meminfo";
  private static final String CGROUP = "/sys/fs/cgroup/";
  private static final String LARGEST_SEGMENT = "/proc/sys/kernel/shmmax";
  private static final long KIB = 1024;
  private static final long UNKNOWN = Long.MAX_VALUE;
  private static final long USUAL_HUGE_PAGE = 2L << 20;
  private static final Pattern HUGE_MOUNT =
      Pattern.compile(
          "^\\S+ (\\S+) hugetlbfs (?:\\S*pagesize=(\\d{1,9})([KMG]))?", Pattern.MULTILINE);
  private static final Pattern OCTAL = Pattern.compile("\\\\([0-7]{3})");

  private static final String MORE_MEMORY =
      "Free host memory, raise the container's memory limit, or ask for less.";
  private static final String MORE_SHM =
      "Enlarge it (docker run --shm-size), or use a MEMFD window, which needs no room there.";
  private static final String MORE_HUGE_PAGES =
      "Enlarge the pool (sysctl vm.nr_hugepages), or only prefer huge pages.";

  /** A directory on hugetlbfs. */
  record Mount(String directory, long pageBytes) {}

  public Optional<Shortage> forOrdinaryPages(Window.Kind kind, long bytes, int segments) {
    long each = roundUp(bytes, platform.memory().pageSize());
    return (kind == Window.Kind.POSIX
            ? shortOf(each * segments, "in " + ShmNames.SHM, freeIn(ShmNames.SHM), MORE_SHM)
            : tooLarge(kind, each))
        .or(() -> shortOf(each * segments, "in host memory", freeMemory(), MORE_MEMORY));
  }

  Optional<Shortage> forHugePages(
      Window.Kind kind, Optional<String> directory, long bytes, int segments) {
    Optional<Mount> mount = kind == Window.Kind.HUGETLBFS ? mount(directory) : Optional.empty();
    long page = mount.map(Mount::pageBytes).orElseGet(this::hugePageBytes);
    long needed = roundUp(bytes, page) * segments;
    if (kind == Window.Kind.HUGETLBFS && mount.isEmpty()) {
      return Optional.of(
          new Shortage(
              needed
                  + " bytes are needed on hugetlbfs and 0 are free, since "
                  + directory.map(path -> path + " is not on it").orElse("it is not mounted"),
              "Mount it (mount -t hugetlbfs none /dev/hugepages), or ask for huge pages in a MEMFD window."));
    }
    return shortOf(
            needed, "in huge pages of " + page + " bytes", freeHugePages(page), MORE_HUGE_PAGES)
        .or(
            () ->
                mount.flatMap(
                    on ->
                        shortOf(
                            needed,
                            "in " + on.directory(),
                            freeIn(on.directory()),
                            "Mount it with a larger size.")))
        .or(() -> tooLarge(kind, roundUp(bytes, page)));
  }

  /** Adds the amounts to the failure of a call that was to give one segment. */
  MusterException explain(PlatformException e, Window.Kind kind, boolean huge, long bytes) {
    boolean inShm = kind == Window.Kind.POSIX && e.is(Errno.ENOSPC);
    long free = huge ? freeHugePages(hugePageBytes()) : inShm ? freeIn(ShmNames.SHM) : freeMemory();
    String where = huge ? "in huge pages" : inShm ? "in " + ShmNames.SHM : "in host memory";
    String remedy =
        inShm
            ? MORE_SHM
            : e.is(Errno.EFBIG)
                ? "Raise the limit on file size (ulimit -f)."
                : kind == Window.Kind.SYSTEM_V && e.is(Errno.ENOSPC)
                    ? "Raise kernel.shmall or kernel.shmmni; ipcs shows what is in use."
                    : huge && (e.is(Errno.ENOMEM) || e.is(Errno.ENOSPC) || e.is(Errno.EFAULT))
                        ? MORE_HUGE_PAGES
                        : Remedies.of(e);
    return Failures.explained(e, Result.SYSTEM_ERROR, amounts(bytes, where, free), remedy);
  }

  long hugePageBytes() {
    return field(text(MEMINFO), "Hugepagesize:").map(size -> size * KIB).orElse(USUAL_HUGE_PAGE);
  }

  /** The mount that the leader has found, which a rank in another container may lack. */
  Mount requireMount(Optional<String> directory) {
    return mount(directory)
        .orElseThrow(
            () ->
                new PlatformException(
                    "open",
                    NativeError.Source.OS,
                    Errno.ENOENT.code(),
                    "this rank sees no such hugetlbfs mount"));
  }

  private Optional<Mount> mount(Optional<String> directory) {
    Matcher line = HUGE_MOUNT.matcher(text("/proc/self/mounts"));
    while (line.find()) {
      String root =
          OCTAL
              .matcher(line.group(1))
              .replaceAll(
                  code ->
                      Matcher.quoteReplacement(
                          Character.toString(Integer.parseInt(code.group(1), 8))));
      String path = directory.orElse(root);
      if ((path + "/").startsWith(root + "/") && !(path + "/").contains("/../")) {
        long page =
            line.group(2) == null
                ? hugePageBytes()
                : Long.parseLong(line.group(2)) << (10 * (1 + "KMG".indexOf(line.group(3))));
        return Optional.of(new Mount(path, page));
      }
    }
    return Optional.empty();
  }

  private Optional<Shortage> tooLarge(Window.Kind kind, long bytes) {
    return kind == Window.Kind.SYSTEM_V
        ? shortOf(
            bytes,
            "in one System V segment",
            number(LARGEST_SEGMENT).orElse(UNKNOWN),
            "Raise kernel.shmmax, or use a MEMFD window.")
        : Optional.empty();
  }

  private long freeMemory() {
    String info = text(MEMINFO);
    long machine =
        field(info, "MemAvailable:")
            .map(free -> (free + field(info, "SwapFree:").orElse(0L)) * KIB)
            .orElse(UNKNOWN);
    // The page cache gives way, so only what cannot be dropped counts against a container's limit.
    return number(CGROUP + "memory.max")
        .map(
            limit -> {
              String usage = text(CGROUP + "memory.stat");
              return Math.clamp(
                  limit - field(usage, "anon").orElse(0L) - field(usage, "shmem").orElse(0L),
                  0,
                  machine);
            })
        .orElse(machine);
  }

  private long freeHugePages(long page) {
    String pool = "/sys/kernel/mm/hugepages/hugepages-" + page / KIB + "kB/";
    long pages =
        number(pool + "free_hugepages")
            .map(
                free ->
                    free
                        - number(pool + "resv_hugepages").orElse(0L)
                        + Math.max(
                            0,
                            number(pool + "nr_overcommit_hugepages").orElse(0L)
                                - number(pool + "surplus_hugepages").orElse(0L)))
            .or(() -> field(text(MEMINFO), "HugePages_Free:"))
            .orElse(-1L);
    return pages < 0 || pages > UNKNOWN / page ? UNKNOWN : pages * page;
  }

  /** A file system with no limit says that its size is 0, as does one that has no room at all. */
  private long freeIn(String directory) {
    try {
      Storage.Space space = platform.storage().space(directory);
      return space.total() == 0 ? UNKNOWN : space.free();
    } catch (PlatformException unknown) {
      return UNKNOWN;
    }
  }

  private static Optional<Shortage> shortOf(long needed, String where, long free, String remedy) {
    return needed <= free
        ? Optional.empty()
        : Optional.of(new Shortage(amounts(needed, where, free), remedy));
  }

  private static String amounts(long needed, String where, long free) {
    return needed
        + " bytes are needed "
        + where
        + (free == UNKNOWN ? "" : " and " + free + " are free");
  }

  private Optional<Long> number(String path) {
    return field(text(path), "");
  }

  /** The number after a name at the start of a line. One that is too large for a limit is none. */
  private static Optional<Long> field(String text, String name) {
    Matcher line =
        Pattern.compile("^" + name + " *(\\d{1,18})\\b", Pattern.MULTILINE).matcher(text);
    return line.find() ? Optional.of(Long.parseLong(line.group(1))) : Optional.empty();
  }

  private String text(String path) {
    try {
      return platform.storage().readText(path).orElse("");
    } catch (PlatformException unknown) {
      return "";
    }
  }

  private static long roundUp(long bytes, long unit) {
    return Math.ceilDiv(bytes, unit) * unit;
  }
}
