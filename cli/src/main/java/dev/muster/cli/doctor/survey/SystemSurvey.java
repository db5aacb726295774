package dev.muster.cli.doctor.survey;

import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Self;
import dev.muster.platform.Storage;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.NumberList;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What Linux says of the machine and of this process. What cannot be read is absent.
 *
 * @param shm the room in {@code /dev/shm}
 * @param memfdError why {@code memfd_create} fails
 * @param descriptors the soft limit
 * @param lockedBytes the soft limit
 * @param namespaces by kind, such as {@code net}, the link in {@code /proc/self/ns}
 * @param settings the variables that change what Muster does, where they are set
 * @param files the lines of NCCL's configuration files that set those, by path
 */
public record SystemSurvey(
    String hostname,
    List<NumaNode> numaNodes,
    Optional<Storage.Space> shm,
    Optional<PlatformException> memfdError,
    Optional<HugePages> hugePages,
    Optional<Long> descriptors,
    Optional<Long> lockedBytes,
    Map<String, String> namespaces,
    List<Network> networks,
    Map<String, String> settings,
    Map<String, String> files) {
  private static final String NODES = "/sys/devices/system/node";
  private static final List<String> SHARED_SETTINGS =
      List.of("BUFFSIZE", "P2P_DISABLE", "CUMEM_ENABLE", "CUMEM_HOST_ENABLE");
  private static final List<String> SETTINGS =
      Stream.concat(
              SHARED_SETTINGS.stream().flatMap(name -> Stream.of("NCCL_" + name, "MUSTER_" + name)),
              Stream.of("MUSTER_RING", "CUDA_LAUNCH_BLOCKING", "CUDA_DEVICE_MAX_CONNECTIONS"))
          .toList();

  /** The pool of huge pages of the default size. */
  public record HugePages(long total, long free, long bytesEach) {}

  /**
   * A network interface or an RDMA device.
   *
   * @param speed in Linux's words, or an empty string
   * @param numaNode the nearest node, or -1
   */
  public record Network(String name, boolean rdma, boolean up, String speed, int numaNode) {}

  static SystemSurvey of(Platform platform) {
    Reader files = new Reader(platform.storage());
    Map<String, String> namespaces = new LinkedHashMap<>();
    for (String kind : List.of("net", "pid", "ipc", "mnt")) {
      Attempt.value(() -> platform.storage().readLink("/proc/self/ns/" + kind))
          .flatMap(link -> link)
          .ifPresent(link -> namespaces.put(kind, link));
    }
    Map<String, String> settings = new TreeMap<>();
    SETTINGS.forEach(
        name -> platform.self().environment(name).ifPresent(value -> settings.put(name, value)));
    return new SystemSurvey(
        files.text("/proc/sys/kernel/hostname"),
        numaNodes(files, platform.self()),
        Attempt.value(() -> platform.storage().space("/dev/shm")),
        Attempt.error(
            () ->
                platform.descriptors().close(platform.storage().createAnonymous("muster-doctor"))),
        hugePages(files.text("/proc/meminfo")),
        number(files.text("/proc/self/limits"), "Max open files"),
        number(files.text("/proc/self/limits"), "Max locked memory"),
        namespaces,
        networks(files),
        settings,
        configuration(files, platform.self()));
  }

  /** Whether this is in a pid namespace other than the first, whose number Linux fixes. */
  public boolean inContainer() {
    return !namespaces.getOrDefault("pid", "4026531836").contains("4026531836");
  }

  private record Reader(Storage storage) {
    String text(String path) {
      return Attempt.value(() -> storage.readText(path)).flatMap(text -> text).orElse("").strip();
    }

    List<String> names(String directory) {
      return Attempt.value(() -> storage.list(directory)).orElse(List.of());
    }

    int numaNode(String device) {
      String node = text(device + "/device/numa_node");
      return node.matches("[0-9]{1,4}") ? Integer.parseInt(node) : -1;
    }
  }

  private static Optional<Long> number(String text, String label) {
    Matcher value =
        Pattern.compile("(?m)^" + label + ":? +([0-9]{1,18}|unlimited)\\b").matcher(text);
    return value.find()
        ? Optional.of(
            value.group(1).equals("unlimited") ? Limits.UNLIMITED : Long.parseLong(value.group(1)))
        : Optional.empty();
  }

  private static Optional<HugePages> hugePages(String meminfo) {
    return number(meminfo, "Hugepagesize")
        .map(
            kibibytes ->
                new HugePages(
                    number(meminfo, "HugePages_Total").orElse(0L),
                    number(meminfo, "HugePages_Free").orElse(0L),
                    kibibytes << 10));
  }

  private static List<NumaNode> numaNodes(Reader files, Self self) {
    List<NumaNode> nodes =
        files.names(NODES).stream()
            .filter(name -> name.matches("node[0-9]{1,3}"))
            .map(
                name ->
                    new NumaNode(
                        Integer.parseInt(name.substring("node".length())),
                        NumberList.parse(files.text(NODES + "/" + name + "/cpulist"))))
            .sorted(Comparator.comparingInt(NumaNode::id))
            .toList();
    return nodes.stream().anyMatch(node -> !node.cpus().isEmpty())
        ? nodes
        : List.of(
            new NumaNode(
                0,
                Attempt.value(() -> self.affinity().stream().boxed().toList()).orElse(List.of(0))));
  }

  private static List<Network> networks(Reader files) {
    List<Network> networks = new ArrayList<>();
    for (String name : files.names("/sys/class/infiniband")) {
      String device = "/sys/class/infiniband/" + name;
      String state = files.text(device + "/ports/1/state");
      networks.add(
          new Network(
              name,
              true,
              state.isEmpty() || state.contains("ACTIVE"),
              files.text(device + "/ports/1/rate"),
              files.numaNode(device)));
    }
    for (String name : files.names("/sys/class/net")) {
      String device = "/sys/class/net/" + name;
      String state = files.text(device + "/operstate");
      String speed = files.text(device + "/speed");
      if (!name.equals("lo") && !name.equals("bonding_masters")) {
        networks.add(
            new Network(
                name,
                false,
                !state.contains("down"),
                speed.matches("[1-9][0-9]*") ? speed + " Mb/s" : "",
                files.numaNode(device)));
      }
    }
    return networks;
  }

  /** Only the lines that matter are kept: a capture is meant to be passed on. */
  private static Map<String, String> configuration(Reader files, Self self) {
    List<String> paths = new ArrayList<>();
    self.environment("NCCL_CONF_FILE")
        .filter(path -> !path.isEmpty())
        .or(() -> self.environment("HOME").map(home -> home + "/.nccl.conf"))
        .ifPresent(paths::add);
    paths.add("/etc/nccl.conf");
    Map<String, String> kept = new LinkedHashMap<>();
    for (String path : paths) {
      String lines =
          files
              .text(path)
              .lines()
              .filter(
                  line ->
                      !line.strip().startsWith("#") && SETTINGS.stream().anyMatch(line::contains))
              .map(line -> line + "\n")
              .collect(Collectors.joining());
      if (!lines.isEmpty()) {
        kept.put(path, lines);
      }
    }
    return kept;
  }
}
