package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.LinkModel;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.NumberList;
import dev.muster.sim.machine.PcieLink;
import dev.muster.sim.machine.Speeds;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Reads the GPUs of a machine file. */
final class GpuReader {
  private static final Keys<Speeds> SPEEDS =
      new Keys<Speeds>()
          .key("memory", (s, v) -> s.withMemory(v.decimal()))
          .key("hostLink", (s, v) -> s.withHostLink(v.decimal()))
          .key("nvLink", (s, v) -> s.withNvLink(v.decimal()));

  private static final Keys<PcieLink> PCIE =
      new Keys<PcieLink>()
          .key("maxGeneration", (p, v) -> PcieLink.of(v.integer(), p.maxWidth()))
          .key("maxWidth", (p, v) -> PcieLink.of(p.maxGeneration(), v.integer()))
          .key("generation", (p, v) -> p.runningAt(v.integer(), p.width()))
          .key("width", (p, v) -> p.runningAt(p.generation(), v.integer()));

  private static final Keys<Gpu> GPU =
      new Keys<Gpu>()
          .key("name", (g, v) -> g.withName(v.text()))
          .key("uuid", (g, v) -> g.withUuid(v.uuid()))
          .key("busId", (g, v) -> g.withBusId(v.text()))
          .key("nvmlIndex", (g, v) -> g.withNvmlIndex(v.integer()))
          .key("memory", (g, v) -> g.withMemoryBytes(v.size()))
          .key("multiprocessors", (g, v) -> g.withMultiprocessors(v.integer()))
          .key(
              "computeCapability",
              (g, v) -> g.withComputeCapability(v.version().getFirst(), v.version().getLast()))
          .key("numaNode", (g, v) -> g.withNumaNode(v.integer()))
          .key("computeMode", (g, v) -> g.withComputeMode(v.word(Gpu.ComputeMode.class)))
          .key("mig", (g, v) -> g.withMig(v.truth()))
          .key("lost", (g, v) -> g.withLost(v.truth()))
          .key("peerBudget", (g, v) -> g.withPeerBudget(v.integer()))
          .key("peersInUse", (g, v) -> g.withPeersInUse(v.integer()))
          .key("cuMemHost", (g, v) -> g.withCuMemHost(v.word(Gpu.CuMemHost.class)))
          .key("speeds", (g, v) -> g.withSpeeds(SPEEDS.apply(g.speeds(), v)))
          .key("pcie", (g, v) -> g.withPcie(PCIE.apply(g.pcie().orElse(LinkModel.USUAL_PCIE), v)))
          .key("ecc", (g, v) -> g.withEcc(v.truth()))
          .key("nvLinksDown", (g, v) -> g.withNvLinksDown(v.integer()))
          .key(
              "faults",
              (g, v) ->
                  g.withFaults(
                      v.items().stream()
                          .map(fault -> fault.word(GpuFault.class))
                          .toArray(GpuFault[]::new)))
          .key(
              "attributes",
              (g, v) ->
                  MachineReader.fold(
                      g,
                      v,
                      (h, key, answer) -> h.withAttribute(number(key, answer), answer.integer())));

  private GpuReader() {}

  /** A count or a list gives new GPUs; an object changes those that are there. */
  static Machine gpus(Machine machine, Value value) {
    if (value.isScalar()) {
      return plain(machine, value.integer(), value);
    } else if (value.isList()) {
      List<Value> items = value.items();
      Machine plain = plain(machine, items.size(), value);
      return plain.withGpus(
          IntStream.range(0, items.size())
              .mapToObj(n -> GPU.apply(plain.gpus().get(n), items.get(n)))
              .toList(),
          plain.wiring());
    }
    Machine counted =
        value.get("count").map(count -> plain(machine, count.integer(), count)).orElse(machine);
    List<Gpu> gpus = new ArrayList<>(counted.gpus());
    value.get("all").ifPresent(all -> gpus.replaceAll(gpu -> GPU.apply(gpu, all)));
    MachineReader.fold(
        gpus,
        value,
        (list, key, change) -> {
          if (!key.equals("count") && !key.equals("all")) {
            places(key, list.size(), change)
                .forEach(n -> list.set(n, GPU.apply(list.get(n), change)));
          }
          return list;
        });
    return counted.withGpus(gpus, counted.wiring());
  }

  private static Machine plain(Machine machine, int count, Value value) {
    if (count > Machine.MAX_GPUS) {
      throw value.source().tooManyGpus(value.line());
    }
    Machine plain = value.blamed(() -> Machine.of(machine.name(), count));
    return machine.withGpus(plain.gpus(), plain.wiring());
  }

  /** Slices the last GPU first, so that each key means the GPU that had that number before. */
  static Machine migSlices(Machine machine, Value value) {
    NavigableMap<Integer, Value> byGpu = new TreeMap<>();
    value
        .members()
        .forEach(
            (key, slices) ->
                places(key, machine.gpus().size(), slices).forEach(gpu -> byGpu.put(gpu, slices)));
    Machine result = machine;
    for (Map.Entry<Integer, Value> entry : byGpu.descendingMap().entrySet()) {
      Machine before = result;
      result =
          entry
              .getValue()
              .blamed(() -> before.withMigSlices(entry.getKey(), entry.getValue().integer()));
    }
    return result;
  }

  /** The GPUs that a key such as {@code all}, {@code 3} or {@code 0-3} names. */
  static List<Integer> places(String key, int gpus, Value value) {
    return places("GPU", key, gpus, value);
  }

  static List<Integer> places(String thing, String key, int count, Value value) {
    if (key.equals("all")) {
      return IntStream.range(0, count).boxed().toList();
    } else if (!key.matches("[0-9][0-9, -]*+")) {
      throw value.error(
          "this key names no " + thing + "s. Write \"all\", a number, or a list like \"0-3,6\".");
    }
    List<Integer> places = value.blamed(() -> NumberList.parse(key));
    if (places.getLast() >= count) {
      throw value.error(
          "there is no %s %s: the machine has %s, numbered from 0."
              .formatted(thing, places.getLast(), count));
    }
    return places;
  }

  static int number(String key, Value value) {
    if (!key.matches("[0-9]{1,9}")) {
      throw value.error("this key must be a number.");
    }
    return Integer.parseInt(key);
  }
}
