package dev.muster.cuda.launch;

import java.util.Optional;

/**
 * What a launcher's variables say of one process.
 *
 * @param launcher its name, for people
 * @param localRank the rank among those on its host
 * @param root where rank 0 is to listen, if the ranks are known to be on several hosts
 * @param job tells this job from the user's others, if all of its ranks are known to be on this
 *     host
 * @param pmix whether a PMIx server knows these same ranks
 */
public record Placing(
    String launcher,
    int rank,
    int size,
    int localRank,
    Optional<String> root,
    Optional<String> job,
    boolean pmix) {
  private static final int LAST_PORT = 65_535;

  // Below the ports that Linux picks for outgoing connections.
  private static final int FIRST_SLURM_PORT = 20_000;
  private static final int SLURM_PORTS = 10_000;

  /** One launcher may start another, and the innermost is the one that counts ranks. */
  public static Optional<Placing> read(Variables variables) {
    return byHand(variables, "MUSTER_RANK")
        .or(() -> torchrun(variables))
        .or(() -> openMpi(variables))
        .or(() -> slurm(variables))
        .or(() -> byHand(variables, "JOB_COMPLETION_INDEX"));
  }

  private static Optional<Placing> byHand(Variables variables, String rankName) {
    if (!variables.has(rankName) || !variables.has("MUSTER_RANKS")) {
      return Optional.empty();
    }
    int rank = variables.number(rankName).orElseThrow();
    return Optional.of(
        new Placing(
            rankName.startsWith("MUSTER") ? "hand" : "Kubernetes",
            rank,
            variables.number("MUSTER_RANKS").orElseThrow(),
            rank,
            Optional.empty(),
            Optional.empty(),
            false));
  }

  private static Optional<Placing> torchrun(Variables variables) {
    if (!variables.has("RANK") || !variables.has("WORLD_SIZE")) {
      return Optional.empty();
    }
    int rank = variables.number("RANK").orElseThrow();
    int size = variables.number("WORLD_SIZE").orElseThrow();
    Optional<String> master = master(variables);
    boolean oneHost =
        variables
            .number("LOCAL_WORLD_SIZE")
            .map(local -> local == size)
            .orElse(size == 1 || master.filter(Placing::isLoopback).isPresent());
    String job = variables.text("TORCHELASTIC_RUN_ID").orElse("") + " " + master.orElse("");
    return Optional.of(
        new Placing(
            "torchrun",
            rank,
            size,
            variables.number("LOCAL_RANK").orElse(rank),
            master.filter(_ -> !oneHost),
            Optional.of(job).filter(_ -> oneHost),
            false));
  }

  private static Optional<Placing> openMpi(Variables variables) {
    if (!variables.has("OMPI_COMM_WORLD_RANK") || !variables.has("OMPI_COMM_WORLD_SIZE")) {
      return Optional.empty();
    }
    int rank = variables.number("OMPI_COMM_WORLD_RANK").orElseThrow();
    return Optional.of(
        new Placing(
            "Open MPI",
            rank,
            variables.number("OMPI_COMM_WORLD_SIZE").orElseThrow(),
            variables.number("OMPI_COMM_WORLD_LOCAL_RANK").orElse(rank),
            Optional.empty(),
            Optional.empty(),
            variables.has("PMIX_NAMESPACE")));
  }

  private static Optional<Placing> slurm(Variables variables) {
    if (!variables.has("SLURM_PROCID")) {
      return Optional.empty();
    }
    int rank = variables.number("SLURM_PROCID").orElseThrow();
    Optional<HostList> hosts =
        variables
            .text("SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST", "SLURM_NODELIST")
            .map(HostList::parse);
    boolean oneHost =
        variables
            .number("SLURM_STEP_NUM_NODES", "SLURM_NNODES")
            .map(nodes -> nodes == 1)
            .orElse(hosts.filter(HostList::hasMore).isEmpty());
    int job = variables.number("SLURM_JOB_ID", "SLURM_JOBID").orElse(0);
    String step = variables.text("SLURM_STEP_ID", "SLURM_STEPID").orElse("0");
    int port = FIRST_SLURM_PORT + Math.floorMod(101L * job + step.hashCode(), SLURM_PORTS);
    Optional<String> root = master(variables).or(() -> hosts.map(all -> all.first() + ":" + port));
    return variables
        .number("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS", "SLURM_NPROCS")
        .map(
            size ->
                new Placing(
                    "Slurm",
                    rank,
                    size,
                    variables.number("SLURM_LOCALID").orElse(rank),
                    root.filter(_ -> !oneHost),
                    Optional.of(job + "." + step).filter(_ -> oneHost),
                    variables.has("PMIX_NAMESPACE")));
  }

  /** PyTorch's own store listens at {@code MASTER_PORT}, so the root takes the next. */
  private static Optional<String> master(Variables variables) {
    if (!variables.has("MASTER_ADDR") || !variables.has("MASTER_PORT")) {
      return Optional.empty();
    }
    String host = variables.text("MASTER_ADDR").orElseThrow();
    int port = variables.number("MASTER_PORT").orElseThrow();
    return Optional.of(
        (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host)
            + ":"
            + (port == LAST_PORT ? port - 1 : port + 1));
  }

  private static boolean isLoopback(String root) {
    return root.matches("(localhost|127\\.[\\d.]+|\\[::1]):\\d+");
  }
}
