package dev.muster.cuda;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.Result;
import dev.muster.cuda.launch.Environment;
import dev.muster.cuda.launch.LaunchedJoin;
import dev.muster.cuda.launch.LaunchedRank;
import java.util.Map;
import java.util.Optional;

/**
 * The launcher that started this process: the {@code mpirun} of Open MPI, MPICH or Intel MPI,
 * Slurm's {@code srun}, {@code torchrun}, a Kubernetes Indexed Job, or anything that sets {@code
 * MUSTER_RANK} and {@code MUSTER_RANKS}. Thread-safe.
 *
 * {@snippet :
 * try (Backend backend = CudaBackend.open();
 *     Communicator comm = Launcher.detect().join(backend, Options.defaults())) {
 *   comm.barrier();
 * }
 * }
 *
 * <p>Under {@code mpirun}, and under Slurm or {@code torchrun} on one host, the ranks agree on an
 * id by themselves. Otherwise it comes from {@code MUSTER_ID}, or the file that {@code
 * MUSTER_ID_FILE} names.
 */
public final class Launcher {
  private final LaunchedRank self;

  private Launcher(LaunchedRank self) {
    this.self = self;
  }

  /**
   * The launcher of this process.
   *
   * @throws MusterException {@code INVALID_ARGUMENT} if there is none, or as {@link #find} does
   */
  public static Launcher detect() {
    return find(System.getenv())
        .orElseThrow(
            () ->
                new MusterException(
                    Result.INVALID_ARGUMENT,
                    "launching",
                    "no launcher has given this process a rank",
                    "Start it with mpirun, srun or torchrun, or set MUSTER_RANK and MUSTER_RANKS."));
  }

  /**
   * The launcher that has set these variables, if one has. Where several have, it is the one whose
   * variables were set last, as the environments of this process and its ancestors show.
   *
   * @throws MusterException {@code INVALID_ARGUMENT} if a variable is mangled, if launchers
   *     disagree and nothing shows which came last, or in a Slurm batch script of several tasks
   */
  public static Optional<Launcher> find(Map<String, String> environment) {
    return LaunchedRank.find(new Environment(Map.copyOf(environment))).map(Launcher::new);
  }

  /** This process's rank. */
  public int rank() {
    return self.rank();
  }

  /** The number of ranks. */
  public int size() {
    return self.size();
  }

  /** The rank among those on this host; or, where the launcher does not say, the rank itself. */
  public int localRank() {
    return self.localRank();
  }

  /**
   * Joins the job. With no device in the options and no current context, the rank takes the GPU of
   * its local rank, modulo the number that it sees. A root in the options or in {@code MUSTER_ROOT}
   * wins over the launcher's.
   *
   * @throws MusterException as {@link Backend#join(UniqueId, int, int, Options)} does; {@code
   *     INVALID_ARGUMENT} if an id is needed and there is none
   */
  public Communicator join(Backend backend, Options options) {
    return new LaunchedJoin(self, backend).join(options);
  }

  @Override
  public String toString() {
    return self.toString();
  }
}
