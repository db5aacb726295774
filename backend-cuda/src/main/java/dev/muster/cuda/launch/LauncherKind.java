package dev.muster.cuda.launch;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The launchers that Muster knows, with the variables by which each numbers a process. Where
 * several give the same numbers, the first is used.
 */
@SuppressWarnings("ImmutableEnumChecker") // The lists are unmodifiable.
enum LauncherKind {
  BY_HAND("hand", "MUSTER_RANK", "MUSTER_RANK", "MUSTER_RANKS"),
  TORCHRUN("torchrun", "RANK", "LOCAL_RANK", "WORLD_SIZE"),
  OPEN_MPI(
      "Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"),
  /** The {@code mpirun} of MPICH and of Intel MPI. */
  HYDRA("MPICH or Intel MPI", "PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE"),
  SLURM(
      "Slurm",
      "SLURM_PROCID",
      "SLURM_LOCALID",
      "SLURM_STEP_NUM_TASKS",
      "SLURM_NTASKS",
      "SLURM_NPROCS"),
  /** After Slurm, which sets these variables too under {@code --mpi=pmi2}. */
  OTHER_PMI("a PMI launcher", "PMI_RANK", "PMI_LOCAL_RANK", "PMI_SIZE"),
  KUBERNETES("Kubernetes", "JOB_COMPLETION_INDEX", "JOB_COMPLETION_INDEX", "MUSTER_RANKS");

  final String title;
  private final String rankName;
  private final String localRankName;
  private final List<String> sizeNames;

  LauncherKind(String title, String rankName, String localRankName, String... sizeNames) {
    this.title = title;
    this.rankName = rankName;
    this.localRankName = localRankName;
    this.sizeNames = List.of(sizeNames);
  }

  boolean hasSet(Environment environment) {
    boolean hydra = environment.has("MPI_LOCALNRANKS");
    return environment.has(rankName)
        && sizeName(environment).isPresent()
        && (this != HYDRA || hydra)
        && (this != OTHER_PMI || !hydra);
  }

  int rank(Environment environment) {
    return environment.number(rankName).orElseThrow();
  }

  int size(Environment environment) {
    return environment.number(sizeName(environment).orElseThrow()).orElseThrow();
  }

  int localRank(Environment environment) {
    return environment.number(localRankName).orElseGet(() -> rank(environment));
  }

  /** Whether two processes have the same numbers from this launcher. */
  boolean isAlikeIn(Environment one, Environment other) {
    // A pod has its index from the start, and its size perhaps only from `muster join --ranks`.
    Stream<String> sizes = this == KUBERNETES ? Stream.empty() : sizeNames.stream();
    return Stream.concat(Stream.of(rankName, localRankName), sizes)
        .allMatch(name -> one.text(name).equals(other.text(name)));
  }

  /** Such as {@code Slurm (SLURM_PROCID=0, SLURM_NTASKS=4)}. */
  String describe(Environment environment) {
    return "%s (%s=%d, %s=%d)"
        .formatted(
            title,
            rankName,
            rank(environment),
            sizeName(environment).orElseThrow(),
            size(environment));
  }

  private Optional<String> sizeName(Environment environment) {
    return sizeNames.stream().filter(environment::has).findFirst();
  }
}
