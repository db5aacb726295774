package dev.muster.conformance.rules;

import dev.muster.Communicator;
import dev.muster.DebugLevel;
import dev.muster.Failure;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.ProcessSettings;
import dev.muster.core.settings.Settings;
import dev.muster.cuda.Launcher;
import dev.muster.harness.Rank;
import dev.muster.platform.BusIds;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import net.jqwik.api.Arbitraries;

/** Section 4: where settings come from. */
final class SettingsRules {
  private static final long DEFAULT_BUFFER_SIZE = 8 << 20;

  private SettingsRules() {}

  static List<Rule> all() {
    return List.of(
        Rule.of(
            "4.1",
            Jobs.ANY,
            Arbitraries.longs().between(1, 1 << 22),
            SettingsRules::readsTheBufferSize),
        Rule.of("4.2", Jobs.ANY, SettingsRules::sourcesHaveAnOrder),
        Rule.of("4.3", Jobs.ANY, SettingsRules::logsByLevel),
        Rule.of("4.4", Jobs.ANY, SettingsRules::refusesBadValuesOfItsOwn),
        Rule.of("4.5", Jobs.ANY, SettingsRules::readsSwitchesAsWords),
        Rule.of("4.6", Jobs.ANY, SettingsRules::namesWhatItIgnores),
        Rule.of(
            "4.7",
            Jobs.ANY,
            Arbitraries.integers().between(2, 4096),
            SettingsRules::believesOneLauncher));
  }

  private static void readsTheBufferSize(Lab lab, Job job, long size) {
    lab.pass(
        job.alone(),
        rank -> {
          ProcessSettings surroundings = ProcessSettings.of(rank);
          Options options = rank.options();
          expectBufferSize(rank, options, DEFAULT_BUFFER_SIZE);
          surroundings.set("NCCL_BUFFSIZE", Long.toString(size));
          expectBufferSize(rank, options, size);
          surroundings.set("NCCL_BUFFSIZE", "1M");
          expectBufferSize(rank, options, 1 << 20);
          for (String bad : List.of("0", size + "X", "-" + size, "lots", "9".repeat(20))) {
            surroundings.set("NCCL_BUFFSIZE", bad);
            expectBufferSize(rank, options, DEFAULT_BUFFER_SIZE);
            Expect.says(surroundings.takeLog(), "NCCL_BUFFSIZE=" + bad);
          }
        });
  }

  private static void sourcesHaveAnOrder(Lab lab, Job job) {
    lab.pass(
        job.alone(),
        rank -> {
          ProcessSettings surroundings = ProcessSettings.of(rank);
          Options options = rank.options();
          surroundings.write("/etc/nccl.conf", "# For all users.\nNCCL_BUFFSIZE=1000\n");
          expectBufferSize(rank, options, 1000);
          surroundings.set("HOME", "/home/user");
          surroundings.write(
              "/home/user/.nccl.conf", "#NCCL_BUFFSIZE=1\r\nNCCL_BUFFSIZE = 2000\r\n");
          expectBufferSize(rank, options, 2000);
          surroundings.set("NCCL_CONF_FILE", "/job.conf");
          surroundings.write("/job.conf", "NCCL_BUFFSIZE=3000");
          expectBufferSize(rank, options, 3000);
          surroundings.set("NCCL_BUFFSIZE", "4000");
          expectBufferSize(rank, options, 4000);
          surroundings.set("MUSTER_BUFFSIZE", "5000");
          expectBufferSize(rank, options, 5000);
          expectBufferSize(rank, options.bufferSize(6000), 6000);
        });
  }

  private static void expectBufferSize(Rank rank, Options options, long size) {
    try (Communicator comm = rank.join(options)) {
      Expect.equal("the buffer size", comm.bufferSize(), size);
    }
  }

  private static void logsByLevel(Lab lab, Job job) {
    lab.pass(
        job.alone(),
        rank -> {
          expectLevel(rank, Optional.empty(), DebugLevel.NONE);
          expectLevel(rank, Optional.of("WARN"), DebugLevel.WARN);
          expectLevel(rank, Optional.of("info"), DebugLevel.INFO);
          expectLevel(rank, Optional.of("INFO"), DebugLevel.INFO);
          expectLevel(rank, Optional.of("TRACE"), DebugLevel.INFO);
          expectLevel(rank, Optional.of("VERSION"), DebugLevel.NONE);
          expectLevel(rank, Optional.of("ABORT"), DebugLevel.ABORT);
          expectLevel(rank, Optional.empty(), DebugLevel.NONE);
        });
  }

  private static void expectLevel(Rank rank, Optional<String> value, DebugLevel level) {
    ProcessSettings surroundings = ProcessSettings.of(rank);
    surroundings.set("NCCL_DEBUG", value);
    List<String> facts = new ArrayList<>();
    try (Communicator comm = rank.join()) {
      facts.add("buffer size " + comm.bufferSize());
      facts.add("ring-direct " + comm.isRingDirect());
      facts.add(comm.links().getFirst().kind().name());
      comm.device()
          .ifPresent(device -> facts.add(BusIds.canonical(rank.platform().driver().busId(device))));
      comm.abort();
    }
    String log = surroundings.takeLog();
    String what = " in the log with " + value + ":\n" + log + "\n";
    Expect.equal(
        "a warning" + what,
        log.contains("WARNING rank 0: INVALID_USAGE"),
        level != DebugLevel.NONE);
    Expect.equal(
        "an abort" + what, log.contains(ProcessSettings.ABORTED), level == DebugLevel.ABORT);
    for (String fact : facts) {
      Expect.equal(fact + what, log.contains(fact), level.compareTo(DebugLevel.INFO) >= 0);
    }
  }

  private static void refusesBadValuesOfItsOwn(Lab lab, Job job) {
    boolean onGpus = job.onGpus();
    lab.pass(
        job.alone(),
        rank -> {
          ProcessSettings surroundings = ProcessSettings.of(rank);
          Options plain =
              onGpus
                  ? Options.defaults().device(rank.options().device().orElseThrow())
                  : Options.defaults();
          for (String name :
              List.of(
                  "MUSTER_TIMEOUT",
                  "MUSTER_RING",
                  "MUSTER_GENERATION",
                  "MUSTER_FORCE_NETWORK",
                  "MUSTER_BUFFSIZE")) {
            surroundings.set(name, "-1x");
            Expect.says(
                Expect.fails(Result.INVALID_ARGUMENT, () -> rank.join(plain)).message(),
                name + "=-1x");
            surroundings.set(name, "");
          }
          surroundings.set("MUSTER_TIMEOUT", "1h");
          rank.join(plain).close();
          surroundings.set("MUSTER_TIMEOUT", "0.15s");
          Failure alone =
              Expect.fails(Result.TIMEOUT, () -> rank.backend().join(rank.id(), 0, 2, plain));
          Expect.says(alone.message(), "150 ms");
        });
  }

  private static void readsSwitchesAsWords(Lab lab, Job job) {
    lab.pass(
        job.alone(),
        rank -> {
          for (String word : List.of("1", "true", "ON", "yes", "0", "False", "off", "no")) {
            ProcessSettings.of(rank).set("MUSTER_FORCE_NETWORK", word);
            Expect.equal(
                "MUSTER_FORCE_NETWORK=" + word,
                Settings.read(rank.backend().platform(), Options.defaults(), true).forceNetwork(),
                List.of("1", "true", "ON", "yes").contains(word));
          }
        });
  }

  private static void namesWhatItIgnores(Lab lab, Job job) {
    lab.pass(
        job.alone(),
        rank -> {
          ProcessSettings surroundings = ProcessSettings.of(rank);
          surroundings.set("NCCL_ALGO", "Tree");
          surroundings.set("NCCL_VERSION", "2.28.9");
          surroundings.set("NCCL_BUFFSIZE", "4096");
          surroundings.write("/etc/nccl.conf", "NCCL_PROTO=LL");
          rank.join().close();
          Expect.says(surroundings.takeLog(), "ignores NCCL_ALGO, NCCL_PROTO.");
          rank.join().close();
          Expect.equal("the log of a second join", surroundings.takeLog(), "");
        });
  }

  private static void believesOneLauncher(Lab lab, Job job, int size) {
    String ranks = Integer.toString(size);
    String last = Integer.toString(size - 1);
    Map<String, String> variables =
        new HashMap<>(Map.of("SLURM_PROCID", "0", "SLURM_NTASKS", ranks, "SLURM_JOB_ID", "7"));
    Expect.says(
        Expect.fails(Result.INVALID_ARGUMENT, () -> Launcher.find(variables)).remedy(), "srun");

    variables.putAll(Map.of("SLURM_STEP_ID", "0", "SLURM_STEP_NUM_TASKS", "1"));
    variables.putAll(Map.of("PMI_RANK", last, "PMI_SIZE", ranks, "MPI_LOCALNRANKS", ranks));
    Launcher mpirun = Launcher.find(variables).orElseThrow();
    Expect.equal("rank and size", List.of(mpirun.rank(), mpirun.size()), List.of(size - 1, size));

    variables.putAll(Map.of("RANK", "0", "WORLD_SIZE", "1"));
    Failure undecided = Expect.fails(Result.INVALID_ARGUMENT, () -> Launcher.find(variables));
    Expect.says(undecided.message(), "WORLD_SIZE=1", "PMI_SIZE=" + size);
  }
}
