package dev.muster.cli.topo;

import dev.muster.cli.console.Style;
import dev.muster.cli.console.Units;
import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.NumberList;
import dev.muster.sim.machine.NvmlState;
import dev.muster.sim.machine.PcieLink;
import dev.muster.sim.machine.PeerAccess;
import dev.muster.sim.machine.ProcessSetup;
import dev.muster.sim.machine.file.Described;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A machine for a terminal. The matrix is laid out as nvidia-smi's is, and can be read back. */
final class MachineText {
  private final Machine machine;
  private final Style style;
  private final StringBuilder text;

  private MachineText(Machine machine, Style style, StringBuilder text) {
    this.text = text;
    this.machine = machine;
    this.style = style;
  }

  static String of(Described described, Optional<ChosenRing> ring, Style style) {
    Machine all = described.machine();
    MachineText page = new MachineText(all.onHost(0), style, new StringBuilder());
    List<Integer> unlike =
        IntStream.range(0, all.unlikeHosts().isEmpty() ? 0 : all.hosts().size())
            .filter(host -> !all.onHost(host).equals(page.machine))
            .boxed()
            .toList();
    String hosts =
        all.hosts().size() + (unlike.isEmpty() ? " hosts, each " : " hosts; the first has ");
    page.host(all.name(), all.hosts().size() > 1 ? hosts : "");
    ring.ifPresent(chosen -> page.section("Ring (" + chosen.how() + ")", page.ring(chosen)));
    Map<Machine, List<Integer>> kinds =
        unlike.stream()
            .collect(Collectors.groupingBy(all::onHost, LinkedHashMap::new, Collectors.toList()));
    kinds.forEach(
        (kind, places) -> {
          page.text.append('\n');
          String name = places.stream().map(String::valueOf).collect(Collectors.joining(", "));
          new MachineText(kind, style, page.text).host("Host " + name, "");
        });
    page.section("Assumed", described.assumptions());
    return page.text.toString();
  }

  private void host(String name, String lead) {
    text.append(style.bold(printable(name))).append(": ").append(lead);
    text.append(printable(summary(machine))).append('\n');
    matrix();
    section("Peer access", peerAccess());
    section("Also", oddities());
  }

  static String summary(Machine machine) {
    Map<String, Long> models =
        machine.gpus().stream()
            .collect(
                Collectors.groupingBy(
                    gpu -> gpu.name() + " (" + Math.round(gpu.memoryBytes() / 0x1p30) + " GiB)",
                    LinkedHashMap::new,
                    Collectors.counting()));
    List<String> parts = new ArrayList<>();
    models.forEach((model, count) -> parts.add(count + " x " + model));
    if (parts.isEmpty()) {
      parts.add("no GPU");
    }
    if (machine.wiring().nvSwitch()) {
      parts.add("NVSwitch");
    }
    parts.add(Units.count(machine.wiring().nics().size(), "NIC"));
    parts.add(Units.count(machine.numaNodes().size(), "NUMA node"));
    parts.add(
        machine.driver().state() == CudaDriver.State.ABSENT
            ? "no driver"
            : "CUDA " + machine.driver().versionText());
    return String.join(", ", parts);
  }

  /** Names come from users' files, and must not drive the terminal. */
  private static String printable(String text) {
    return text.replaceAll("\\p{Cc}", "?");
  }

  private void matrix() {
    int gpus = machine.gpus().size();
    if (gpus == 0) {
      return;
    }
    List<Nic> nics = machine.wiring().nics();
    List<List<String>> rows = new ArrayList<>();
    List<String> header = new ArrayList<>(List.of(""));
    IntStream.range(0, gpus).forEach(gpu -> header.add("GPU" + gpu));
    IntStream.range(0, nics.size()).forEach(nic -> header.add("NIC" + nic));
    header.addAll(List.of("CPU Affinity", "NUMA Affinity"));
    rows.add(header);
    for (int gpu = 0; gpu < gpus; gpu++) {
      List<String> row = new ArrayList<>(List.of("GPU" + gpu));
      machine.wiring().connections().rows().get(gpu).forEach(link -> row.add(link.label()));
      for (Nic nic : nics) {
        row.add(nic.paths().get(gpu).name());
      }
      int node = machine.gpus().get(gpu).numaNode();
      row.addAll(
          List.of(
              NumberList.format(machine.nearbyCpus(gpu)),
              node < 0 ? "N/A" : Integer.toString(node)));
      rows.add(row);
    }
    table(rows);
    section(
        "NICs",
        IntStream.range(0, nics.size())
            .filter(n -> !nics.get(n).name().equals("NIC" + n))
            .mapToObj(n -> "NIC" + n + ": " + nics.get(n).name())
            .toList());
  }

  private void table(List<List<String>> rows) {
    int[] widths = new int[rows.getFirst().size()];
    Arrays.setAll(
        widths, column -> rows.stream().mapToInt(row -> row.get(column).length()).max().orElse(0));
    text.append('\n');
    for (List<String> row : rows) {
      for (int column = 0; column < widths.length; column++) {
        String cell = row.get(column);
        text.append(
            cell.startsWith("NV") ? style.good(cell) : cell.equals("SYS") ? style.dim(cell) : cell);
        text.append(
            column == widths.length - 1 ? "\n" : " ".repeat(widths[column] - cell.length() + 2));
      }
    }
  }

  private List<String> peerAccess() {
    Matrix<PeerAccess> access = machine.wiring().peerAccess();
    List<String> lines = new ArrayList<>();
    for (PeerAccess kind : EnumSet.complementOf(EnumSet.of(PeerAccess.WORKS))) {
      String what =
          kind == PeerAccess.NONE
              ? "none"
              : kind == PeerAccess.ENABLE_FAILS
                  ? "claimed, but enabling fails"
                  : "claimed, but writes are dropped";
      Map<String, List<Integer>> gpusByPeers = new LinkedHashMap<>();
      for (int gpu = 0; gpu < access.size(); gpu++) {
        List<PeerAccess> row = access.rows().get(gpu);
        List<Integer> peers =
            IntStream.range(0, row.size()).filter(peer -> row.get(peer) == kind).boxed().toList();
        if (!peers.isEmpty()) {
          gpusByPeers
              .computeIfAbsent(
                  peers.size() == row.size() - 1 ? "any other" : NumberList.format(peers),
                  _ -> new ArrayList<>())
              .add(gpu);
        }
      }
      gpusByPeers.forEach(
          (peers, gpus) ->
              lines.add("GPU " + NumberList.format(gpus) + " to " + peers + ": " + what));
    }
    return lines.isEmpty() && access.size() > 1 ? List.of("works between all GPUs") : lines;
  }

  private List<String> oddities() {
    List<String> lines = new ArrayList<>();
    Map<String, List<Integer>> gpusByTrait = new LinkedHashMap<>();
    for (int n = 0; n < machine.gpus().size(); n++) {
      for (String trait : traits(n)) {
        gpusByTrait.computeIfAbsent(trait, _ -> new ArrayList<>()).add(n);
      }
    }
    gpusByTrait.forEach(
        (trait, gpus) -> lines.add("GPU " + NumberList.format(gpus) + ": " + trait));
    for (int a = 0; a < machine.gpus().size(); a++) {
      List<Connection> row = machine.wiring().connections().rows().get(a);
      String stated =
          IntStream.range(a, row.size())
              .filter(b -> row.get(b).speed() > 0)
              .mapToObj(b -> row.get(b).speed() + " to GPU " + b)
              .collect(Collectors.joining(", "));
      if (!stated.isEmpty()) {
        lines.add("GPU " + a + ": GB/s " + stated);
      }
    }
    if (machine.driver().state() != CudaDriver.State.WORKING
        || machine.nvml() != NvmlState.WORKING) {
      lines.add("driver " + word(machine.driver().state()) + ", NVML " + word(machine.nvml()));
    }
    machine.driver().missingSymbols().forEach(symbol -> lines.add("the driver lacks " + symbol));
    machine.containers().stream()
        .filter(container -> !container.equals(Container.host()))
        .forEach(container -> lines.add(describe(container)));
    if (!machine.defaultProcess().equals(ProcessSetup.PLAIN)) {
      lines.add("every process: " + describe(machine.defaultProcess()));
    }
    machine
        .processes()
        .forEach((number, setup) -> lines.add("process " + number + ": " + describe(setup)));
    machine.files().keySet().forEach(path -> lines.add("file " + path));
    return lines;
  }

  private List<String> traits(int place) {
    Gpu gpu = machine.gpus().get(place);
    int up = machine.nvLinks(place).size();
    boolean shared =
        machine.gpus().stream().filter(each -> each.busId().equals(gpu.busId())).count() > 1;
    return Stream.of(
            gpu.lost() ? "lost" : "",
            gpu.mig()
                ? "MIG slices of " + gpu.busId()
                : shared ? "partitions of " + gpu.busId() : "",
            gpu.nvLinksDown() > 0 ? up + " of " + (up + gpu.nvLinksDown()) + " NVLinks up" : "",
            machine.wiring().nvSwitch() && up + gpu.nvLinksDown() == 0 && !gpu.mig()
                ? "no NVLink, so PCIe only"
                : "",
            gpu.pcie()
                .filter(PcieLink::isDegraded)
                .map(link -> "PCIe down to " + link.label())
                .orElse(""),
            gpu.faults().stream().map(MachineText::word).collect(Collectors.joining(", ")),
            gpu.computeMode() == Gpu.ComputeMode.DEFAULT
                ? ""
                : "compute mode " + word(gpu.computeMode()),
            gpu.peersInUse() == 0
                ? ""
                : gpu.peersInUse() + " of " + gpu.peerBudget() + " peer slots in use",
            gpu.cuMemHost() == Gpu.CuMemHost.WORKS
                ? ""
                : "cuMem host memory: " + word(gpu.cuMemHost()),
            gpu.attributes().isEmpty() ? "" : "attributes " + gpu.attributes())
        .filter(trait -> !trait.isEmpty())
        .toList();
  }

  private static String describe(Container container) {
    return "container %s: namespaces net %s, pid %s, ipc %s; /dev/shm %s of %s%s"
        .formatted(
            container.name(),
            container.networkNamespace(),
            container.pidNamespace(),
            container.ipcNamespace(),
            container.shmVolume(),
            Units.format(container.shmBytes()),
            container.memfdRefused() ? "; no memfd" : "");
  }

  private String describe(ProcessSetup setup) {
    return "in "
        + setup.container()
        + (setup.host().isPresent() ? " on host " + setup.host().getAsInt() : "")
        + ", sees GPUs "
        + machine.view(setup).cudaDevices()
        + (setup.environment().isEmpty() ? "" : ", " + setup.environment());
  }

  private static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }

  private List<String> ring(ChosenRing chosen) {
    return chosen.ringLinks().stream()
        .map(
            link ->
                "GPU %s to %s: %s, %s%s"
                    .formatted(
                        chosen.gpuOfRank().get(link.from()),
                        chosen.gpuOfRank().get(link.to()),
                        chosen.connection(machine, link).label(),
                        link.kind(),
                        link.reason().isEmpty() ? "" : " (" + link.reason() + ")"))
        .toList();
  }

  private void section(String heading, List<String> lines) {
    if (!lines.isEmpty()) {
      text.append('\n').append(style.bold(heading)).append('\n');
      lines.forEach(line -> text.append("  ").append(printable(line)).append('\n'));
    }
  }
}
