package dev.muster.sim.os;

import dev.muster.sim.Held;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Host;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the processes of one host share. */
public final class Linux {
  static final long MEMORY_BYTES = 1L << 40;
  private static final long DISK_BYTES = 1L << 40;
  private static final int FIRST_HOST_PID = 1000;
  private static final List<String> USUAL_DIRECTORIES =
      List.of(Mounts.SHM, "/tmp", "/var/tmp", "/run", "/home", "/root");

  private final Machine machine;
  private final Host host;
  private final int number;
  private final Internet internet;
  private final List<String> extraDirectories;
  private final BitSet cpus = new BitSet();
  private final Volume memory = new Volume("memory", MEMORY_BYTES);
  private final Volume hugePages;
  private final SegmentTable segments = new SegmentTable();
  private final InFlight inFlight;
  private final Map<String, Map<Long, DescriptorTable>> processes = new HashMap<>();
  private final Map<String, Volume> shmVolumes = new TreeMap<>();
  private final Map<String, Volume> roots = new TreeMap<>();
  private final Map<String, List<String>> directories = new HashMap<>();
  private final Map<String, Map<String, UnixSocket>> abstractNames = new HashMap<>();
  private final Map<String, Integer> processCounts = new HashMap<>();
  private @Nullable PciFiles pciFiles;

  /** One of a machine's hosts, where every container also has these empty directories. */
  public Linux(Machine machine, int host, List<String> extraDirectories, Internet internet) {
    this.number = host;
    this.inFlight = new InFlight(machine.limits().descriptors());
    this.internet = internet;
    this.machine = machine;
    this.host = machine.hosts().get(host);
    this.extraDirectories = extraDirectories;
    long hugePage = machine.limits().hugePageBytes();
    this.hugePages =
        new Volume("the pool of huge pages", machine.limits().hugePages() * hugePage, hugePage);
    machine.numaNodes().forEach(node -> node.cpus().forEach(cpus::set));
  }

  /** The names that processes have made and not removed. */
  public Stream<Held> names() {
    return Stream.concat(
        Stream.of(shmVolumes.values(), roots.values(), List.of(hugePages))
            .flatMap(Collection::stream)
            .flatMap(Volume::origins),
        segments.names());
  }

  Machine machine() {
    return machine;
  }

  PciFiles pciFiles() {
    if (pciFiles == null) {
      pciFiles = new PciFiles(machine);
    }
    return pciFiles;
  }

  Host host() {
    return host;
  }

  BitSet cpus() {
    return cpus;
  }

  Volume memory() {
    return memory;
  }

  Volume hugePages() {
    return hugePages;
  }

  /** Whether {@link Mounts#HUGE} is mounted: on a machine with a pool, in every container. */
  boolean hasHugeMount() {
    return hugePages.capacity() > 0;
  }

  InFlight inFlight() {
    return inFlight;
  }

  SegmentTable segments() {
    return segments;
  }

  /** The living processes of a container's pid namespace, by pid. */
  Map<Long, DescriptorTable> processes(Container container) {
    return processes.computeIfAbsent(container.pidNamespace(), _ -> new HashMap<>());
  }

  Volume shm(Container container) {
    return shmVolumes.computeIfAbsent(
        container.shmVolume(),
        volume -> {
          Container first =
              machine.containers().stream()
                  .filter(each -> each.shmVolume().equals(volume))
                  .findFirst()
                  .orElseThrow();
          return new Volume(Mounts.SHM, first.shmBytes());
        });
  }

  Volume root(Container container) {
    return roots.computeIfAbsent(container.name(), _ -> new Volume("the disk", DISK_BYTES));
  }

  /** The deepest directories that a container has. There is no call that makes another. */
  List<String> directories(Container container) {
    return directories.computeIfAbsent(
        container.name(),
        name -> {
          var all = new ArrayList<>(USUAL_DIRECTORIES);
          all.addAll(extraDirectories);
          if (hasHugeMount()) {
            all.add(Mounts.HUGE);
          }
          for (Container each :
              name.equals(Container.HOST) ? machine.containers() : List.of(container)) {
            all.addAll(each.sharedDirectories());
          }
          return all.stream().map(Mounts::normalize).toList();
        });
  }

  Map<String, UnixSocket> abstractNames(Container container) {
    return abstractNames.computeIfAbsent(container.networkNamespace(), _ -> new HashMap<>());
  }

  IpStack ipStack(Container container) {
    return internet.stack(number, container.networkNamespace());
  }

  long newPid(Container container) {
    int number = processCounts.merge(container.pidNamespace(), 1, Integer::sum);
    return container.pidNamespace().equals(Container.HOST) ? FIRST_HOST_PID + number : number;
  }
}
