package dev.muster.sim.os;

import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The read-only files of {@code /proc} and {@code /sys}, and those that the machine lists. */
final class SystemFiles {
  private static final String BOOT_ID = "/proc/sys/kernel/random/boot_id";
  private static final String HOSTNAME = "/proc/sys/kernel/hostname";
  private static final String LIMITS = "/proc/self/limits";
  private static final String MEMINFO = "/proc/meminfo";
  private static final String MOUNTS = "/proc/self/mounts";
  private static final String NAMESPACES = "/proc/self/ns/";
  private static final Pattern CPU_LIST =
      Pattern.compile("/sys/devices/system/node/node([0-9]{1,4})/cpulist");
  private static final long FIRST_NAMESPACE = 4_026_531_835L;

  private final Linux linux;
  private final Machine machine;
  private final Container container;

  SystemFiles(Linux linux, Container container) {
    this.linux = linux;
    this.machine = linux.machine();
    this.container = container;
  }

  Optional<String> text(String path) {
    String stated = machine.files().get(path);
    if (stated != null) {
      return Optional.of(stated);
    }
    return switch (path) {
      case BOOT_ID -> Optional.of(linux.host().bootId() + "\n");
      case HOSTNAME, "/etc/hostname" ->
          Optional.of(container.hostname().orElse(linux.host().name()) + "\n");
      case LIMITS -> Optional.of(limits());
      case MOUNTS -> Optional.of(mounts());
      case MEMINFO -> Optional.of(memoryInfo());
      default -> path.endsWith("/numa_node") ? linux.pciFiles().text(path) : cpuList(path);
    };
  }

  Optional<String> link(String path) {
    String kind = path.startsWith(NAMESPACES) ? path.substring(NAMESPACES.length()) : "";
    return switch (kind) {
      case "net" -> namespace(kind, 0, Container::networkNamespace);
      case "pid" -> namespace(kind, 1, Container::pidNamespace);
      case "ipc" -> namespace(kind, 2, Container::ipcNamespace);
      case "mnt" -> namespace(kind, 3, Container::name);
      default -> path.startsWith("/sys/") ? linux.pciFiles().link(path) : Optional.empty();
    };
  }

  boolean exists(String path) {
    return text(path).isPresent() || (link(path).isPresent() && !isDirectory(path));
  }

  boolean isDirectory(String path) {
    return paths()
        .anyMatch(known -> known.length() > path.length() && Mounts.isWithin(known, path));
  }

  Stream<String> paths() {
    return Stream.of(
            Stream.of(BOOT_ID, HOSTNAME, "/etc/hostname", LIMITS, MEMINFO, MOUNTS),
            Stream.of("net", "pid", "ipc", "mnt").map(kind -> NAMESPACES + kind),
            Stream.of("lo", "eth0").map(name -> "/sys/class/net/" + name + "/"),
            machine.wiring().nics().stream()
                .map(nic -> "/sys/class/infiniband/" + nic.name() + "/"),
            machine.numaNodes().stream()
                .map(node -> "/sys/devices/system/node/node" + node.id() + "/cpulist"),
            machine.gpus().stream()
                .map(
                    gpu ->
                        "/proc/driver/nvidia/gpus/" + gpu.busId().toLowerCase(Locale.ROOT) + "/"),
            machine.files().keySet().stream())
        .flatMap(Function.identity());
  }

  /** As on Linux, every host gives its own namespaces the same numbers. */
  private Optional<String> namespace(String kind, int offset, Function<Container, String> name) {
    int first = 0;
    while (!name.apply(machine.containers().get(first)).equals(name.apply(container))) {
      first++;
    }
    return Optional.of(kind + ":[" + (FIRST_NAMESPACE + 8L * first + offset) + "]");
  }

  private String limits() {
    Limits limits = machine.limits();
    String files = Integer.toString(limits.descriptors());
    String locked =
        limits.lockedBytes() == Limits.UNLIMITED
            ? "unlimited"
            : Long.toString(limits.lockedBytes());
    return limitRow("Limit", "Soft Limit", "Hard Limit", "Units")
        + limitRow("Max open files", files, files, "files")
        + limitRow("Max locked memory", locked, locked, "bytes");
  }

  private static String limitRow(String name, String soft, String hard, String unit) {
    return String.format(Locale.ROOT, "%-25s %-20s %-20s %-10s\n", name, soft, hard, unit);
  }

  private String mounts() {
    String huge =
        "hugetlbfs "
            + Mounts.HUGE
            + " hugetlbfs rw,pagesize="
            + machine.limits().hugePageBytes() / 1024
            + "K 0 0\n";
    return "tmpfs " + Mounts.SHM + " tmpfs rw 0 0\n" + (linux.hasHugeMount() ? huge : "");
  }

  private String memoryInfo() {
    Limits limits = machine.limits();
    return String.format(
        Locale.ROOT,
        """
        MemTotal:       %8d kB
        MemAvailable:   %8d kB
        HugePages_Total:   %5d
        HugePages_Free:    %5d
        Hugepagesize:   %8d kB
        """,
        Linux.MEMORY_BYTES / 1024,
        linux.memory().space().free() / 1024,
        limits.hugePages(),
        linux.hugePages().space().free() / limits.hugePageBytes(),
        limits.hugePageBytes() / 1024);
  }

  private Optional<String> cpuList(String path) {
    Matcher match = CPU_LIST.matcher(path);
    if (!match.matches()) {
      return Optional.empty();
    }
    return machine.numaNodes().stream()
        .filter(node -> node.id() == Integer.parseInt(match.group(1)))
        .findFirst()
        .map(node -> ranges(node.cpus()) + "\n");
  }

  private static String ranges(List<Integer> cpus) {
    var ranges = new ArrayList<String>();
    int first = 0;
    for (int i = 0; i < cpus.size(); i++) {
      if (i + 1 == cpus.size() || cpus.get(i + 1) != cpus.get(i) + 1) {
        ranges.add(first == i ? cpus.get(i).toString() : cpus.get(first) + "-" + cpus.get(i));
        first = i + 1;
      }
    }
    return String.join(",", ranges);
  }
}
