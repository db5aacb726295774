package dev.muster.cuda.launch;

import static dev.muster.cuda.launch.LauncherKind.HYDRA;
import static dev.muster.cuda.launch.LauncherKind.KUBERNETES;
import static dev.muster.cuda.launch.LauncherKind.OPEN_MPI;
import static dev.muster.cuda.launch.LauncherKind.SLURM;
import static dev.muster.cuda.launch.LauncherKind.TORCHRUN;

import dev.muster.MusterException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds the launcher that really started a process. A pod, a shell or an outer launcher may have
 * left its own variables in the environment, and believing those gives a job of the wrong size.
 *
 * @param ancestors the environments that this one was inherited from, nearest first
 */
record Detection(Environment environment, Supplier<List<Environment>> ancestors) {
  Optional<LauncherKind> launcher() {
    List<LauncherKind> present =
        new ArrayList<>(
            Stream.of(LauncherKind.values()).filter(kind -> kind.hasSet(environment)).toList());
    SlurmStep step = new SlurmStep(environment);
    if (step.isBatchScript() && present.size() > 1) {
      present.remove(SLURM);
    }
    if (present.isEmpty()) {
      return Optional.empty();
    }
    LauncherKind chosen = present.size() == 1 ? present.getFirst() : choose(present);
    if (chosen == SLURM) {
      step.requireStartedBySrun();
    }
    return Optional.of(chosen);
  }

  private LauncherKind choose(List<LauncherKind> present) {
    List<LauncherKind> innermost = innermost(present);
    List<LauncherKind> left =
        innermost.stream()
            .filter(outer -> innermost.stream().noneMatch(inner -> alwaysRunsWithin(inner, outer)))
            .toList();
    LauncherKind chosen = left.getFirst();
    // A login script may export RANK=0 and WORLD_SIZE=1, after any launcher has had its say.
    boolean suspect = chosen == TORCHRUN && !isRealTorchrun() && chosen.size(environment) == 1;
    for (LauncherKind other : suspect ? present : left) {
      if (other.rank(environment) != chosen.rank(environment)
          || other.size(environment) != chosen.size(environment)) {
        throw undecided(chosen, other);
      }
    }
    return chosen;
  }

  /** Those whose numbers the fewest ancestors have too, and which were therefore set last. */
  private List<LauncherKind> innermost(List<LauncherKind> present) {
    for (Environment ancestor : ancestors.get()) {
      List<LauncherKind> setHere =
          present.stream().filter(kind -> !kind.isAlikeIn(environment, ancestor)).toList();
      if (!setHere.isEmpty()) {
        return setHere;
      }
    }
    return present;
  }

  /** For when ancestors do not tell: the pairs that are nested one way round only. */
  private boolean alwaysRunsWithin(LauncherKind inner, LauncherKind outer) {
    boolean startsProcesses =
        inner == OPEN_MPI || inner == HYDRA || (inner == TORCHRUN && isRealTorchrun());
    return outer == SLURM
        ? startsProcesses
        : outer == KUBERNETES && (startsProcesses || inner == SLURM);
  }

  private boolean isRealTorchrun() {
    return environment.has("TORCHELASTIC_RUN_ID");
  }

  private MusterException undecided(LauncherKind one, LauncherKind other) {
    return LaunchErrors.invalid(
        "the variables of "
            + one.describe(environment)
            + " and of "
            + other.describe(environment)
            + " disagree, and nothing shows which of them started this process",
        "Unset those that are left over from a shell, a pod or an outer launcher.");
  }
}
