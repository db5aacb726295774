package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Host;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.NumaNode;
import dev.muster.sim.machine.NvmlState;
import dev.muster.sim.machine.ProcessSetup;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Reads Muster's own machine file. Each key changes a preset, or else a plain host with no GPU. */
final class MachineReader {
  static final String VERSION_KEY = "musterMachine";
  static final int VERSION = 2;

  /** Of containers, and of keys that name processes. */
  private static final int MAX_ENTRIES = 1024;

  private static final Keys<CudaDriver> DRIVER =
      new Keys<CudaDriver>()
          .key("version", (_, v) -> driverOfVersion(v))
          .key("release", (d, v) -> d.withRelease(v.text()))
          .key("state", (d, v) -> d.withState(v.word(CudaDriver.State.class)))
          .key("missingSymbols", (d, v) -> d.without(v.texts().toArray(String[]::new)));

  private static final Keys<Limits> LIMITS =
      new Keys<Limits>()
          .key("descriptors", (l, v) -> l.withDescriptors(v.integer()))
          .key("lockedMemory", (l, v) -> l.withLockedBytes(v.size()))
          .key("hugePages", (l, v) -> l.withHugePages(v.integer()))
          .key("hugePageSize", (l, v) -> l.withHugePageBytes(v.size()));

  private static final Keys<Container> CONTAINER =
      new Keys<Container>()
          .key(
              "hostname",
              (c, v) -> v.text().isEmpty() ? c.withoutHostname() : c.withHostname(v.text()))
          .key("networkNamespace", (c, v) -> c.withNetworkNamespace(v.text()))
          .key("pidNamespace", (c, v) -> c.withPidNamespace(v.text()))
          .key("ipcNamespace", (c, v) -> c.withIpcNamespace(v.text()))
          .key("shmVolume", (c, v) -> c.withShmVolume(v.text()))
          .key("shmSize", (c, v) -> c.withShmBytes(v.size()))
          .key("sharedDirectories", (c, v) -> c.withSharedDirectories(v.texts()))
          .key("devices", (c, v) -> c.withDevices(v.numbers()))
          .key("memfdRefused", (c, v) -> c.withMemfdRefused(v.truth()));

  private static final Keys<ProcessSetup> PROCESS =
      new Keys<ProcessSetup>()
          .key("inherit", (p, v) -> v.truth() ? p : ProcessSetup.PLAIN)
          .key("container", (p, v) -> p.withContainer(v.text()))
          .key("host", (p, v) -> p.withHost(v.integer()))
          .key(
              "environment",
              (p, v) -> fold(p, v, (q, name, value) -> q.withVariable(name, value.text())))
          .key(
              "visibleDevices",
              (p, v) ->
                  p.withVisibleDevices(v.items().stream().mapToInt(Value::integer).toArray()));

  /** What may differ from host to host. */
  private static final Keys<Machine> HARDWARE_AND_SOFTWARE =
      new Keys<Machine>()
          .key(
              "numaNodes",
              (m, v) -> m.withNumaNodes(v.items().stream().map(MachineReader::numaNode).toList()))
          .key("gpus", GpuReader::gpus)
          .key("links", WiringReader::links)
          .key("linkSpeeds", WiringReader::speeds)
          .key("linkLatencies", WiringReader::latencies)
          .key("nvSwitch", (m, v) -> m.withWiring(wiring -> wiring.withNvSwitch(v.truth())))
          .key("peerAccess", WiringReader::peerAccess)
          .key("nics", WiringReader::nics)
          .key("migSlices", GpuReader::migSlices)
          .key(
              "driver",
              (m, v) ->
                  m.withDriver(v.isScalar() ? driverOfVersion(v) : DRIVER.apply(m.driver(), v)))
          .key("nvml", (m, v) -> m.withNvml(v.word(NvmlState.class)))
          .key("limits", (m, v) -> m.withLimits(LIMITS.apply(m.limits(), v)))
          .key("files", (m, v) -> fold(m, v, (n, path, text) -> n.withFile(path, text.text())));

  private static final Keys<Machine> HOST =
      new Keys<Machine>().allow("name").allow("bootId").include(HARDWARE_AND_SOFTWARE);

  private static final Keys<Machine> MACHINE =
      new Keys<Machine>()
          .allow(VERSION_KEY)
          .allow("description")
          .key("preset", (m, v) -> Machine.preset(v.text()).withName(m.name()))
          .key("name", (m, v) -> m.withName(v.text()))
          .key("hosts", MachineReader::hosts)
          .include(HARDWARE_AND_SOFTWARE)
          .key("containers", (m, v) -> fold(m, v, MachineReader::container))
          .key("processes", MachineReader::processes);

  private MachineReader() {}

  static boolean recognises(Source source) {
    return source.text().contains(VERSION_KEY);
  }

  static Machine read(Source source) {
    Value root = JsonTree.parse(source);
    Value version = root.require(VERSION_KEY);
    if (version.integer() < 1 || version.integer() > VERSION) {
      throw version.error(
          "this Muster reads versions 1 to %s of the machine file, not %s. Use a newer Muster."
              .formatted(VERSION, version.text()));
    }
    Machine machine = MACHINE.apply(Machine.of(source.stem(), 0), root);
    return root.get("hosts").map(hosts -> unlikeHosts(machine, hosts)).orElse(machine);
  }

  private static CudaDriver driverOfVersion(Value value) {
    return CudaDriver.of(value.version().getFirst() * 1000 + value.version().getLast() * 10);
  }

  /** A count, a list with an entry for each host, or an object with a count and some entries. */
  private static Machine hosts(Machine machine, Value value) {
    int count =
        value.isList()
            ? value.items().size()
            : (value.isScalar() ? value : value.require("count")).integer();
    List<Host> hosts = new ArrayList<>(machine.withHosts(count).hosts());
    for (HostEntry entry : hostEntries(value, count)) {
      Host before = hosts.get(entry.host());
      hosts.set(
          entry.host(),
          Host.of(
              entry.value().get("name").map(Value::text).orElse(before.name()),
              entry.value().get("bootId").map(Value::uuid).orElse(before.bootId())));
    }
    return machine.withHosts(hosts);
  }

  /** Comes last, since a host's entry changes what the rest of the file gives to all hosts. */
  private static Machine unlikeHosts(Machine alike, Value value) {
    Machine machine = alike;
    for (HostEntry entry : hostEntries(value, alike.hosts().size())) {
      Machine before = machine;
      Machine changed = HOST.apply(before.onHost(entry.host()), entry.value());
      machine = entry.value().blamed(() -> before.withHost(entry.host(), _ -> changed));
      if (machine.unlikeHosts().size() > MAX_ENTRIES) {
        throw entry.value().error("more hosts differ than the limit of 1,024.");
      }
    }
    return machine;
  }

  private record HostEntry(int host, Value value) {}

  private static List<HostEntry> hostEntries(Value value, int count) {
    List<HostEntry> entries = new ArrayList<>();
    if (value.isList()) {
      value.items().forEach(item -> entries.add(new HostEntry(entries.size(), item)));
    } else if (!value.isScalar()) {
      fold(
          entries,
          value,
          (list, key, entry) -> {
            if (!key.equals("count")) {
              GpuReader.places("host", key, count, entry)
                  .forEach(host -> list.add(new HostEntry(host, entry)));
            }
            return list;
          });
    }
    return entries;
  }

  private static NumaNode numaNode(Value value) {
    value.only(List.of("id", "cpus"));
    return value.blamed(
        () ->
            new NumaNode(
                value.require("id").integer(),
                value.get("cpus").map(Value::numbers).orElse(List.of())));
  }

  private static Machine container(Machine machine, String name, Value value) {
    Container start = name.equals(Container.HOST) ? Container.host() : Container.isolated(name);
    return machine.withContainer(CONTAINER.apply(start, value));
  }

  private static Machine processes(Machine machine, Value value) {
    Machine usual =
        value
            .get("all")
            .map(all -> all.blamed(() -> machine.withEveryProcess(p -> PROCESS.apply(p, all))))
            .orElse(machine);
    return fold(
        usual,
        value,
        (m, key, setup) ->
            key.equals("all")
                ? m
                : m.withProcess(GpuReader.number(key, setup), p -> PROCESS.apply(p, setup)));
  }

  interface Step<T> {
    T take(T before, String key, Value value);
  }

  /** Takes a step for each member of an object whose keys are the author's to choose. */
  static <T> T fold(T start, Value object, Step<T> step) {
    if (object.members().size() > MAX_ENTRIES + 2) {
      throw object.error("there are more entries than the limit of 1,024.");
    }
    T result = start;
    for (Map.Entry<String, Value> member : object.members().entrySet()) {
      T before = result;
      result =
          member.getValue().blamed(() -> step.take(before, member.getKey(), member.getValue()));
    }
    return result;
  }
}
