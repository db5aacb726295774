package dev.muster.cli.job;

import dev.muster.Backend;
import dev.muster.Result;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.BackendOption;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.harness.Layout;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.file.Described;
import dev.muster.sim.machine.file.Machines;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags that {@code run}, {@code sweep} and {@code bench} share, as a mixin. */
public final class JobFlags {
  private static final String DEFAULT_TOPOLOGY = "dgx-a100";
  private static final int DEFAULT_CPU_RANKS = 4;

  @Mixin private BackendOption backend = new BackendOption();

  @Option(
      names = "--topology",
      paramLabel = "NAME|FILE",
      description = "The simulated machine: a preset or a file. Default: " + DEFAULT_TOPOLOGY + ".")
  private @Nullable String topology;

  @Option(
      names = "--nodes",
      paramLabel = "N",
      description = "Simulated hosts, each like the topology. Default: 1.")
  private int nodes = 1;

  @Option(
      names = "--ranks",
      paramLabel = "N",
      description = "Default: one for each GPU, or " + DEFAULT_CPU_RANKS + " on the CPU.")
  private @Nullable Integer ranks;

  @Option(
      names = "--devices",
      paramLabel = "0,0,1",
      description = "Each rank's GPU. Default: round robin.")
  private @Nullable String devices;

  @Option(
      names = "--mode",
      paramLabel = "MODE",
      description = "threads (the default), processes, or mixed: two ranks in each process.")
  private @Nullable Mode mode;

  @Option(names = "--cpu", description = "Run the ranks on the CPU, as host does.")
  private boolean cpu;

  @Option(
      names = "--bytes",
      paramLabel = "SIZE",
      converter = Units.Size.class,
      description = "The size of an all-reduce, such as 128, 64K or 1M.")
  private @Nullable Long bytes;

  @Option(names = "--seed", paramLabel = "N", description = "Picks the schedule. Default: 0.")
  private long seed;

  @Option(
      names = "--env",
      paramLabel = "NAME=VALUE",
      description = "A variable for the ranks. Simulated ones see no others.")
  private Map<String, String> environment = new LinkedHashMap<>();

  @Mixin private OptionFlags settings = new OptionFlags();

  private @Nullable Machine machine;

  /** Checks the flags, and says on the console what had to be assumed. */
  public JobSpec resolve(Console console, long defaultBytes) {
    if (nodes < 1 || nodes > Machine.MAX_HOSTS) {
      throw new WrongCall("--nodes is " + nodes + ". Give from 1 to " + Machine.MAX_HOSTS + ".");
    } else if (nodes > 1 && backend.orSim() != BackendKind.SIM) {
      throw new WrongCall(
          "--nodes counts simulated hosts. On real ones, have a launcher start `muster join`; or try the network here with --force-network.");
    }
    settings.toOptions();
    long size = checkedBytes(Objects.requireNonNullElse(bytes, defaultBytes));
    if (backend.orSim() == BackendKind.SIM) {
      Described described = Machines.load(topology());
      described.assumptions().forEach(assumed -> console.progress("muster: " + assumed));
      machine = described.machine();
    } else if (topology != null) {
      throw new WrongCall(
          "--topology describes a simulated machine. Leave it out, or use --backend sim.");
    }
    int described = machine == null ? 0 : machine.processes().size();
    Mode split = Objects.requireNonNullElse(mode, described > 0 ? Mode.PROCESSES : Mode.THREADS);
    List<Integer> listed = listedDevices();
    int count =
        ranks != null
            ? ranks
            : !listed.isEmpty()
                ? listed.size()
                : split == Mode.PROCESSES && described > 1 ? described : defaultRanks() * nodes;
    checkRanks(count, listed);
    Layout layout = split.layout(count, nodes);
    List<Integer> placed =
        onCpus() || !listed.isEmpty()
            ? listed
            : IntStream.range(0, count)
                .mapToObj(rank -> rank % gpusOf(layout.processOfRank().get(rank)))
                .toList();
    return new JobSpec(backend.orSim(), split, nodes, count, placed, settings, size, environment);
  }

  /** The simulated machine, once {@link #resolve} has loaded it. */
  public Machine machine() {
    return Objects.requireNonNull(machine);
  }

  /** The value of {@code --seed}. */
  public long seed() {
    return seed;
  }

  /** Whether {@code --bytes} was given. */
  public boolean hasBytes() {
    return bytes != null;
  }

  /** The job in a few words, for a heading. */
  public String describe(JobSpec job) {
    int processes = job.layout().processCount();
    return Units.count(job.ranks(), job.onGpus() ? "rank" : "CPU rank")
        + " in "
        + Units.count(processes, "process")
        + " on "
        + (machine == null
            ? job.backend()
            : (nodes == 1 ? "a" : nodes)
                + " simulated "
                + machine.name()
                + (nodes == 1 ? "" : " hosts"));
  }

  /** The command line that runs a trial of this job, or of a smaller one, again. */
  public String replay(JobSpec job, JobScript script, Trial trial) {
    List<String> words = new ArrayList<>(List.of("muster", "run"));
    words.addAll(
        machine == null
            ? List.of("--backend", job.backend().toString())
            : List.of("--topology", topology(), "--seed", Long.toString(trial.seed())));
    words.addAll(
        List.of("--ranks", Integer.toString(job.ranks()), "--mode", job.mode().toString()));
    words.addAll(nodes == 1 ? List.of() : List.of("--nodes", Integer.toString(nodes)));
    words.addAll(List.of("--bytes", Long.toString(job.bytes())));
    if (devices != null) {
      words.add("--devices");
      words.add(job.devices().stream().map(String::valueOf).collect(Collectors.joining(",")));
    }
    words.addAll(cpu ? List.of("--cpu") : List.of());
    words.addAll(script.restart() ? List.of("--restart") : List.of());
    script.window().ifPresent(window -> words.addAll(window.toArguments()));
    script
        .regroup()
        .ifPresent(how -> words.addAll(List.of("--regroup", how.name().toLowerCase(Locale.ROOT))));
    words.addAll(settings.toArguments());
    environment.forEach((name, value) -> words.addAll(List.of("--env", name + "=" + value)));
    for (Fault fault : trial.faults()) {
      words.addAll(List.of("--fault", fault.toString()));
    }
    return words.stream().map(JobFlags::quoted).collect(Collectors.joining(" "));
  }

  /** The size of an all-reduce of floats, if it can be one. */
  public static long checkedBytes(long bytes) {
    if (bytes == 0 || bytes % Float.BYTES != 0) {
      throw new WrongCall("--bytes is " + bytes + ". Give a multiple of 4 above 0, for floats.");
    }
    return bytes;
  }

  private String topology() {
    return Objects.requireNonNullElse(topology, DEFAULT_TOPOLOGY);
  }

  private boolean onCpus() {
    return cpu || backend.orSim() == BackendKind.HOST;
  }

  private int defaultRanks() {
    return onCpus() ? DEFAULT_CPU_RANKS : Math.min(gpusOf(0), Backend.MAX_RANKS);
  }

  /** At least 1, so that where there is no GPU it is the join that says why. */
  private int gpusOf(int process) {
    return Math.max(
        1,
        machine == null
            ? RealBackends.gpus()
            : machine.view(machine.process(process)).cudaDevices().size());
  }

  private List<Integer> listedDevices() {
    if (devices == null) {
      return List.of();
    } else if (onCpus()) {
      throw new WrongCall("Ranks on the CPU have no device. Leave out --devices.");
    }
    List<String> ordinals = List.of(devices.strip().split("\\s*,\\s*", -1));
    if (!ordinals.stream().allMatch(ordinal -> ordinal.matches("-?\\d{1,9}"))) {
      throw new WrongCall("--devices is '" + devices + "'. Give CUDA ordinals, as in 0,0,1.");
    }
    return ordinals.stream().map(Integer::valueOf).toList();
  }

  private void checkRanks(int count, List<Integer> listed) {
    int most = Math.min(nodes * Backend.MAX_RANKS, Backend.MAX_RANKS_ACROSS_HOSTS);
    if (count < nodes || count > most) {
      throw new WrongCall(
          Result.UNSUPPORTED_DEVICE_COUNT,
          "The job has " + count + " ranks. Give from " + nodes + " to " + most + ".");
    } else if (!listed.isEmpty() && listed.size() != count) {
      throw new WrongCall(
          "--devices lists %d for %s. Give one for each rank."
              .formatted(listed.size(), Units.count(count, "rank")));
    }
  }

  private static String quoted(String word) {
    return word.matches("[\\w@%+=:,./-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
  }
}
