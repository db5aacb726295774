package dev.muster.cli.join;

import com.google.gson.JsonObject;
import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.BackendOption;
import dev.muster.cli.console.CommandReport;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Json;
import dev.muster.cli.console.Subcommand;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.job.JobFlags;
import dev.muster.cli.job.OptionFlags;
import dev.muster.cli.job.RealBackends;
import dev.muster.cuda.Launcher;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.internal.Syntax;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code muster join}. */
@Command(
    name = "join",
    description = "Be one rank of a job that something else launched, and check all-reduces.",
    footer = {
      "  mpirun -n 4 muster join",
      "  export MUSTER_ID=$(muster id)",
      "  muster join --rank 0 --ranks 2 & muster join --rank 1 --ranks 2"
    })
public final class JoinCommand extends Subcommand {
  /** Ranks agree on whether to go on only this often, so that most of their time is collective. */
  private static final int ROUNDS_BETWEEN_VOTES = 16;

  /** Another rank failed or stalled, or has moved on to a later generation. */
  private static final Set<Result> WORTH_A_RESTART =
      Set.of(Result.REMOTE_ERROR, Result.TIMEOUT, Result.RANK_MISMATCH);

  @Mixin private BackendOption backend = new BackendOption();

  @Option(
      names = "--id",
      paramLabel = "ID",
      description =
          "The job's id. Default: MUSTER_ID or MUSTER_ID_FILE, which other users cannot see.")
  private @Nullable String id;

  @Option(
      names = "--rank",
      paramLabel = "N",
      description = "This rank, from 0. Default: the launcher's.")
  private @Nullable Integer rank;

  @Option(names = "--ranks", paramLabel = "N", description = "The number of ranks.")
  private @Nullable Integer ranks;

  @Option(
      names = "--device",
      paramLabel = "N",
      description = "This rank's GPU. Default: the local rank, modulo the number of GPUs.")
  private @Nullable Integer device;

  @Option(
      names = "--bytes",
      paramLabel = "SIZE",
      converter = Units.Size.class,
      description = "The size of an all-reduce. Default: 64K.")
  private long bytes = 64 << 10;

  @Option(
      names = "--seconds",
      paramLabel = "N",
      description = "Go on for this long, or until another rank's time is up. Default: just once.")
  private Duration seconds = Duration.ZERO;

  @Option(
      names = "--generation",
      paramLabel = "N",
      description = "The attempt at the job to join. A replacement gives the next number.")
  private @Nullable Integer generation;

  @Option(
      names = "--restarts",
      paramLabel = "N",
      description = "When another rank fails, join the next generation, up to N times.")
  private int restarts;

  @Mixin private OptionFlags settings = new OptionFlags();

  private long allReduces;
  private @Nullable String network;

  @Override
  public CommandReport execute(Console console) {
    Options options = settings.toOptions();
    JobFlags.checkedBytes(bytes);
    Launcher launcher = launcher();
    rank = launcher.rank();
    ranks = launcher.size();
    if (restarts < 0) {
      throw new WrongCall("--restarts is " + restarts + ". Give 0 or more.");
    }
    BackendKind kind = chooseBackend();
    options = device == null ? options : options.device(device);
    try (Backend opened = RealBackends.open(kind)) {
      takePart(opened, launcher, options, console);
    }
    JsonObject json =
        keys()
            .with("ok", true)
            .with("code", Result.SUCCESS.name())
            .with("backend", kind.toString())
            .build();
    String line =
        "rank %d of %d on %s%s: %s of %s right in every element\n"
            .formatted(
                rank,
                ranks,
                kind,
                network == null ? "" : " over " + network,
                Units.count(allReduces, "all-reduce"),
                Units.format(bytes));
    return new CommandReport(true, json, line);
  }

  @Override
  public JsonObject keysOnError() {
    return keys().build();
  }

  private Json keys() {
    return new Json()
        .with("ok", false)
        .with("rank", rank)
        .with("size", ranks)
        .with("code", (Object) null)
        .with("culprit", OptionalInt.empty())
        .with("message", "")
        .with("network", network)
        .with("generation", generation)
        .with("allReduces", allReduces);
  }

  /** Each flag stands in for a variable. */
  private Launcher launcher() {
    Map<String, String> variables = new HashMap<>(System.getenv());
    if (id != null) {
      variables.put("MUSTER_ID", UniqueId.parse(id).text());
    }
    if (rank != null && ranks != null) {
      variables.put("MUSTER_RANK", rank.toString());
      variables.put("MUSTER_RANKS", ranks.toString());
    } else if (ranks != null) {
      variables.put("MUSTER_RANKS", ranks.toString());
    }
    return Launcher.find(variables)
        .filter(
            found ->
                (rank == null || rank == found.rank()) && (ranks == null || ranks == found.size()))
        .orElseThrow(
            () ->
                new WrongCall(
                    "Give both --rank and --ranks, as in --rank 0 --ranks 2, and the line from `muster id` in --id or MUSTER_ID; or start this with mpirun, srun or torchrun."));
  }

  private BackendKind chooseBackend() {
    BackendKind kind =
        backend
            .given()
            .orElseGet(
                () ->
                    device != null || RealBackends.gpus() > 0
                        ? BackendKind.CUDA
                        : BackendKind.HOST);
    if (kind == BackendKind.SIM) {
      throw new WrongCall(
          "A simulation holds all of its ranks, so none can join from outside."
              + " Use `muster run`, or --backend host.");
    } else if (kind == BackendKind.HOST && device != null) {
      throw new WrongCall("Ranks on the CPU have no device. Leave out --device.");
    }
    return kind;
  }

  private void takePart(Backend opened, Launcher launcher, Options options, Console console) {
    for (int left = restarts; ; left--) {
      Options attempt = generation == null ? options : options.generation(generation);
      try (Communicator communicator = launcher.join(opened, attempt)) {
        network = communicator.network().orElse(null);
        console.progress("joined");
        checkAllReduces(communicator);
        return;
      } catch (MusterException e) {
        if (left == 0 || !WORTH_A_RESTART.contains(e.code())) {
          throw e;
        }
        generation = (generation != null ? generation : inheritedGeneration()) + 1;
        console.progress("muster: " + e.getMessage() + " Trying generation " + generation + ".");
      }
    }
  }

  private static int inheritedGeneration() {
    return Syntax.COUNT.read(System.getenv().getOrDefault("MUSTER_GENERATION", "")).orElse(0);
  }

  private void checkAllReduces(Communicator communicator) {
    long start = System.nanoTime();
    try (Buffer buffer = communicator.allocate(bytes)) {
      int round = 0;
      do {
        do {
          StandardJob.allReduce(communicator, buffer, round);
          allReduces++;
        } while (round++ % ROUNDS_BETWEEN_VOTES != 0);
      } while (allAgree(communicator, System.nanoTime() - start < seconds.toNanos()));
    } catch (AssertionError wrong) {
      throw new MusterException(
          Result.INTERNAL_ERROR,
          "checking an all-reduce",
          String.valueOf(wrong.getMessage()),
          "Run `muster doctor`, and report this if it finds nothing.");
    }
  }

  private static boolean allAgree(Communicator communicator, boolean yes) {
    return communicator.allGather(new byte[yes ? 1 : 0]).stream().allMatch(vote -> vote.length > 0);
  }
}
