package dev.muster.cli.topo;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import dev.muster.RingOrder;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.RingOrderName;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.WrongCall;
import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.Wiring;
import dev.muster.sim.machine.file.Described;
import dev.muster.sim.machine.file.Machines;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code muster topo}. */
@Command(
    name = "topo",
    description = "Show a machine, and draw the ring and links that Muster chooses on it.",
    footer = {
      "  muster topo dgx1-v100 --svg dgx1.svg",
      "  nvidia-smi topo -m > box.txt && muster topo box.txt --save box.json"
    })
public final class TopoCommand extends Subcommand {
  private enum Mode {
    THREADS,
    PROCESSES
  }

  @Parameters(
      paramLabel = "NAME|FILE",
      completionCandidates = PresetNames.class,
      description =
          "A preset (${COMPLETION-CANDIDATES}), the output of nvidia-smi or rocm-smi, an NCCL topology file or a machine file.")
  private String topology = "";

  @Option(
      names = "--p2p",
      paramLabel = "FILE",
      description = "The output of nvidia-smi topo -p2p r on that machine.")
  private @Nullable Path p2p;

  @Option(
      names = "--svg",
      paramLabel = "OUT",
      description = "Draw what a simulated bring-up chooses.")
  private @Nullable Path svg;

  @Option(
      names = "--ring",
      paramLabel = RingOrderName.LABEL,
      converter = RingOrderName.class,
      description = "Show the ring that this order gives.")
  private @Nullable RingOrder ring;

  @Option(
      names = "--mode",
      paramLabel = "threads|processes",
      description = "What the ranks are. Default: threads, unless the machine names processes.")
  private @Nullable Mode mode;

  @Option(
      names = "--save",
      paramLabel = "OUT",
      description = "Write the machine as a machine file, to edit.")
  private @Nullable Path save;

  static final class PresetNames implements Iterable<String> {
    @Override
    public Iterator<String> iterator() {
      return Machine.presetNames().iterator();
    }
  }

  @Override
  public CommandReport execute(Console console) throws IOException {
    Described described = p2p == null ? Machines.load(topology) : Machines.load(topology, p2p);
    Machine machine = described.machine();
    refuseToOverwriteInput(svg);
    refuseToOverwriteInput(save);
    boolean processes = mode == null ? !machine.processes().isEmpty() : mode == Mode.PROCESSES;
    Optional<ChosenRing> chosen =
        svg == null && ring == null && mode == null
            ? Optional.empty()
            : Optional.of(
                SimulatedBringUp.of(machine.onHost(0), processes, Optional.ofNullable(ring)));
    if (svg != null) {
      Files.writeString(svg, MachinePicture.draw(machine.onHost(0), chosen.orElseThrow()));
      console.progress("wrote " + svg);
    }
    if (save != null) {
      Files.writeString(save, Machines.toJson(machine));
      console.progress("wrote " + save);
    }
    return json()
        ? new CommandReport(true, toJson(described, chosen), "")
        : new CommandReport(
            true, new JsonObject(), MachineText.of(described, chosen, console.style()));
  }

  private void refuseToOverwriteInput(@Nullable Path output) throws IOException {
    for (Path input :
        Stream.concat(Stream.of(Path.of(topology)), Stream.ofNullable(p2p)).toList()) {
      if (output != null
          && Files.exists(output)
          && Files.exists(input)
          && Files.isSameFile(input, output)) {
        throw new WrongCall(output + " is also the input. Write to another file.");
      }
    }
  }

  private static JsonObject toJson(Described described, Optional<ChosenRing> chosen) {
    Machine machine = described.machine();
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("ok", true);
    json.put("name", machine.name());
    json.put("hosts", machine.hosts().size());
    json.putAll(hardware(machine.onHost(0)));
    Map<Integer, Object> unlike = new TreeMap<>();
    for (int host = 1; host < machine.hosts().size() && !machine.unlikeHosts().isEmpty(); host++) {
      if (!machine.onHost(host).equals(machine.onHost(0))) {
        unlike.put(host, hardware(machine.onHost(host)));
      }
    }
    json.put("unlikeHosts", unlike);
    json.put("assumptions", described.assumptions());
    chosen.ifPresent(
        ring -> {
          json.put("ring", ring.ring());
          json.put(
              "links", ring.links().stream().filter(link -> link.from() != link.to()).toList());
        });
    return new Gson().toJsonTree(json).getAsJsonObject();
  }

  private static Map<String, Object> hardware(Machine host) {
    Wiring wiring = host.wiring();
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("gpus", host.gpus().size());
    json.put("nics", wiring.nics().size());
    json.put("nvSwitch", wiring.nvSwitch());
    json.put("matrix", words(wiring.connections(), Connection::label));
    json.put(
        "peerAccess",
        words(
            wiring.peerAccess(),
            access -> access.name().toLowerCase(Locale.ROOT).replace('_', '-')));
    return json;
  }

  private static <T> List<List<String>> words(Matrix<T> matrix, Function<T, String> word) {
    return matrix.rows().stream().map(row -> row.stream().map(word).toList()).toList();
  }
}
