package dev.muster.cuda.launch;

import java.util.List;
import java.util.Optional;

/** What the launcher that started a process says of it. */
public final class LaunchedRank {
  private static final int LAST_PORT = 65_535;

  final Environment environment;
  final LauncherKind kind;
  private final int localRank;

  private LaunchedRank(Environment environment, LauncherKind kind) {
    this.environment = environment;
    this.kind = kind;
    this.localRank = kind.localRank(environment);
    // A mangled variable is found now, and not when the rank joins.
    var _ = List.of(rank(), size(), roots());
  }

  /** Reads an environment that is this process's own, or was made from it. */
  public static Optional<LaunchedRank> find(Environment environment) {
    return new Detection(environment, Ancestors::read)
        .launcher()
        .map(kind -> new LaunchedRank(environment, kind));
  }

  public int rank() {
    return kind.rank(environment);
  }

  public int size() {
    return kind.size(environment);
  }

  public int localRank() {
    return localRank;
  }

  @Override
  public String toString() {
    return "rank " + rank() + " of " + size() + ", launched by " + kind.title;
  }

  /** Whether all ranks are on this host; empty if the launcher does not say. */
  Optional<Boolean> isOnOneHost() {
    return switch (kind) {
      case OPEN_MPI -> isTheSize("OMPI_COMM_WORLD_LOCAL_SIZE");
      case HYDRA -> isTheSize("MPI_LOCALNRANKS");
      case TORCHRUN ->
          isTheSize("LOCAL_WORLD_SIZE")
              .or(
                  () ->
                      Optional.of(
                          size() == 1 || master().filter(LaunchedRank::isLoopback).isPresent()));
      case SLURM -> Optional.of(new SlurmStep(environment).isOnOneHost());
      case BY_HAND, OTHER_PMI, KUBERNETES -> Optional.empty();
    };
  }

  /** Where rank 0 may listen, if the ranks are on several hosts and the launcher names one. */
  List<String> roots() {
    if (isOnOneHost().orElse(true)) {
      return List.of();
    }
    return switch (kind) {
      case TORCHRUN -> master().stream().toList();
      case SLURM -> master().map(List::of).orElseGet(new SlurmStep(environment)::roots);
      default -> List.of();
    };
  }

  /** What tells this job from the user's others, if all of its ranks are on this host. */
  Optional<String> localJob() {
    Optional<String> name =
        switch (kind) {
          case TORCHRUN ->
              Optional.of(
                  environment.text("TORCHELASTIC_RUN_ID").orElse("") + " " + master().orElse(""));
          case SLURM -> Optional.of(new SlurmStep(environment).name());
          default -> Optional.empty();
        };
    return name.filter(_ -> isOnOneHost().orElse(false));
  }

  /** Whether a PMIx server knows these same ranks. */
  boolean hasPmix() {
    return kind == LauncherKind.SLURM
        ? new SlurmStep(environment).hasPmix()
        : kind == LauncherKind.OPEN_MPI && environment.has("PMIX_NAMESPACE");
  }

  /** The socket to a PMI server that knows these same ranks. */
  Optional<Integer> pmiSocket() {
    return switch (kind) {
      case HYDRA, OTHER_PMI -> environment.number("PMI_FD");
      case SLURM ->
          environment
              .number("PMI_FD")
              .filter(
                  _ -> isTheSize("PMI_SIZE").orElse(false) && !environment.has("MPI_LOCALNRANKS"));
      default -> Optional.empty();
    };
  }

  private Optional<Boolean> isTheSize(String name) {
    return environment.number(name).map(count -> count == size());
  }

  /** PyTorch's own store listens at {@code MASTER_PORT}, so the root takes the next. */
  private Optional<String> master() {
    if (!environment.has("MASTER_ADDR") || !environment.has("MASTER_PORT")) {
      return Optional.empty();
    }
    String host = environment.text("MASTER_ADDR").orElseThrow();
    int port = environment.number("MASTER_PORT").orElseThrow();
    return Optional.of(
        (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host)
            + ":"
            + (port == LAST_PORT ? port - 1 : port + 1));
  }

  private static boolean isLoopback(String root) {
    return root.matches("(localhost|127\\.[\\d.]+|\\[::1]):\\d+");
  }
}
