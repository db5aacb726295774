package dev.muster.cuda.launch;

import java.util.List;
import java.util.Optional;

/** What Slurm's variables say of the step that a process belongs to. */
record SlurmStep(Environment environment) {
  // Below the ports that Linux picks for outgoing connections.
  private static final int FIRST_PORT = 20_000;
  private static final int PORTS = 10_000;

  /**
   * Whether this is the script of sbatch or the shell of salloc, which Slurm numbers as task 0 of
   * the whole allocation. It has no step id, or one of the reserved ones just below 2^32.
   */
  boolean isBatchScript() {
    return environment.has("SLURM_JOB_ID")
        && environment.text("SLURM_PROCID").equals(Optional.of("0"))
        && stepId()
            .map(id -> id.matches("-\\d+|42949672\\d\\d"))
            .orElse(environment.text("SLURM_STEP_NUM_TASKS", "SLURM_STEP_NODELIST").isEmpty());
  }

  /** Refuses a process that has Slurm's variables without being one of its tasks. */
  void requireStartedBySrun() {
    String slurm = LauncherKind.SLURM.describe(environment);
    if (isBatchScript() && LauncherKind.SLURM.size(environment) > 1) {
      throw LaunchErrors.invalid(
          "the variables of " + slurm + " are those of a batch script, which runs only once",
          "Put srun before the command, to start every task.");
    }
    // Beside a launcher that Muster knows, these were weighed with the rest of its variables.
    boolean foreignPmix =
        environment.has("PMIX_RANK") && !hasPmix() && !LauncherKind.OPEN_MPI.hasSet(environment);
    if (foreignPmix
        || (environment.has("MPI_LOCALNRANKS") && !LauncherKind.HYDRA.hasSet(environment))) {
      throw LaunchErrors.invalid(
          "the variables of "
              + slurm
              + " may be those of another launcher's daemon, since "
              + (foreignPmix ? "PMIX_RANK" : "MPI_LOCALNRANKS")
              + " is set too",
          "Unset that if it is left over, or else set MUSTER_RANK and MUSTER_RANKS.");
    }
  }

  boolean hasPmix() {
    return environment.text("PMIX_NAMESPACE").orElse("").startsWith("slurm");
  }

  boolean isOnOneHost() {
    return environment
        .number("SLURM_STEP_NUM_NODES", "SLURM_NNODES")
        .map(nodes -> nodes == 1)
        .orElseGet(() -> hosts().size() <= 1);
  }

  /** Tells this step from all others. */
  String name() {
    return jobId() + "." + stepId().orElse("0");
  }

  /** The places where rank 0 may listen, the likeliest first. */
  List<String> roots() {
    int port = FIRST_PORT + Math.floorMod(101L * jobId() + stepId().orElse("0").hashCode(), PORTS);
    return hostsOfRankZero().stream().map(host -> host + ":" + port).toList();
  }

  /**
   * The first listed host usually has it. Under {@code -m arbitrary} and in a heterogeneous step
   * another may, and no variable shows that on every host.
   */
  private List<String> hostsOfRankZero() {
    Optional<String> own = environment.text("SLURMD_NODENAME");
    Optional<String> tasksHere = environment.text("SLURM_GTIDS");
    if (own.isEmpty() || tasksHere.isEmpty()) {
      return hosts().stream().limit(1).toList();
    }
    return List.of(tasksHere.get().split(",", -1)).contains("0")
        ? List.of(own.get())
        : hosts().stream().filter(host -> !host.equals(own.get())).toList();
  }

  private List<String> hosts() {
    return environment
        .text("SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST", "SLURM_NODELIST")
        .map(HostList::expand)
        .orElse(List.of());
  }

  private int jobId() {
    return environment.number("SLURM_JOB_ID", "SLURM_JOBID").orElse(0);
  }

  private Optional<String> stepId() {
    return environment.text("SLURM_STEP_ID", "SLURM_STEPID");
  }
}
