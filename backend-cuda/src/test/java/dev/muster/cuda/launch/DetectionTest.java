package dev.muster.cuda.launch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Which launcher is believed, when each process in a chain adds one launcher's variables. */
class DetectionTest {
  private static final Map<String, String> VARIABLES =
      Map.of(
          "BY_HAND", "MUSTER_RANK=1 MUSTER_RANKS=2",
          "TORCHRUN", "RANK=2 WORLD_SIZE=3 TORCHELASTIC_RUN_ID=none",
          "OPEN_MPI", "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4",
          "HYDRA", "PMI_RANK=4 PMI_SIZE=5 MPI_LOCALNRANKS=5",
          "SLURM", "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=6 SLURM_JOB_ID=1 SLURM_STEP_ID=0",
          "KUBERNETES", "JOB_COMPLETION_INDEX=0 MUSTER_RANKS=7",
          "batch", "SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_JOB_ID=1",
          "pod", "RANK=0 WORLD_SIZE=2",
          "login", "RANK=0 WORLD_SIZE=1",
          "pmi2", "PMI_RANK=0 PMI_SIZE=6");

  static Stream<Arguments> nestings() {
    List<String> inner = List.of("BY_HAND", "TORCHRUN", "OPEN_MPI", "HYDRA", "SLURM");
    return VARIABLES.keySet().stream()
        .sorted()
        .flatMap(
            outer ->
                inner.stream()
                    .filter(each -> !each.equals(outer))
                    .map(each -> Arguments.of(outer, each)));
  }

  @ParameterizedTest
  @MethodSource("nestings")
  void theLauncherThatCameLastWins(String outer, String inner) {
    assertThat(detect(outer + " > " + inner + " > ")).isEqualTo(LauncherKind.valueOf(inner));
  }

  @ParameterizedTest
  @CsvSource({
    "SLURM HYDRA, HYDRA",
    "SLURM OPEN_MPI, OPEN_MPI",
    "SLURM TORCHRUN, TORCHRUN",
    "KUBERNETES SLURM, SLURM",
    "SLURM pmi2, SLURM",
    "batch BY_HAND, BY_HAND",
    "batch login, TORCHRUN"
  })
  void withoutAncestorsSomeNestingsAreCertain(String chain, LauncherKind expected) {
    assertThat(detect(chain)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "pod SLURM, WORLD_SIZE=2, SLURM_STEP_NUM_TASKS=6",
    "pod OPEN_MPI, WORLD_SIZE=2, OMPI_COMM_WORLD_SIZE=4",
    "BY_HAND SLURM, MUSTER_RANK=1, SLURM_PROCID=0",
    "OPEN_MPI HYDRA, Open MPI, PMI_RANK=4",
    "SLURM > login, WORLD_SIZE=1, SLURM_STEP_NUM_TASKS=6"
  })
  void otherwiseBothAreNamed(String chain, String one, String other) {
    assertThatThrownBy(() -> detect(chain)).hasMessageContainingAll("INVALID_ARGUMENT", one, other);
  }

  @Test
  void aListOfHostsIsExpandedAsSlurmDoes() {
    assertThat(HostList.expand("gpu[08-10,7],r[1,2]n[3-4].site,login"))
        .containsExactly(
            "gpu08",
            "gpu09",
            "gpu10",
            "gpu7",
            "r1n3.site",
            "r1n4.site",
            "r2n3.site",
            "r2n4.site",
            "login");
  }

  /** The chain's processes are between {@code >}s, and the last is the rank. */
  private static LauncherKind detect(String chain) {
    Map<String, String> values = new HashMap<>();
    List<Environment> processes = new ArrayList<>();
    for (String process : chain.split(">", -1)) {
      for (String launcher : process.strip().split(" ", -1)) {
        for (String setting : VARIABLES.getOrDefault(launcher, "A=b").split(" ", -1)) {
          values.put(setting.split("=", -1)[0], setting.split("=", -1)[1]);
        }
      }
      processes.addFirst(new Environment(Map.copyOf(values)));
    }
    return new Detection(processes.getFirst(), () -> processes).launcher().orElseThrow();
  }
}
