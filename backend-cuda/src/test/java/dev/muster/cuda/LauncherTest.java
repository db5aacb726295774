package dev.muster.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.anyInt;
import static org.mockito.ArgumentMatchers.eq;
import static org.mockito.Mockito.RETURNS_DEEP_STUBS;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import dev.muster.Backend;
import dev.muster.Bootstrap;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.platform.Platform;
import dev.muster.platform.Self;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What each launcher's variables make of a join, on a scripted backend with four GPUs. */
class LauncherTest {
  private static final UniqueId ID = UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]);
  private static final String WITH_ID = " MUSTER_ID=" + ID.text();
  private static final String TORCHRUN =
      "RANK=9 WORLD_SIZE=16 LOCAL_RANK=1 LOCAL_WORLD_SIZE=8 MASTER_PORT=29500 ";
  private static final String SLURM =
      "SLURM_PROCID=9 SLURM_NTASKS=16 SLURM_LOCALID=5 SLURM_JOB_ID=7 ";
  private static final Options DEFAULTS = Options.defaults();

  private final Backend backend = mock(Backend.class, RETURNS_DEEP_STUBS);

  @BeforeEach
  void script() {
    Platform platform = backend.platform();
    Self self = platform.self();
    when(platform.driver().deviceCount()).thenReturn(4);
    when(platform.self().environment(any())).thenReturn(Optional.empty());
    doAnswer(call -> call.<Supplier<?>>getArgument(1).get()).when(self).once(any(), any());
    when(platform.storage().readText(any())).thenReturn(Optional.empty());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        TORCHRUN + "MASTER_ADDR=head | head:29501",
        TORCHRUN + "MASTER_ADDR=fd00::1 | [fd00::1]:29501",
        TORCHRUN
            + "MASTER_ADDR=head TORCHELASTIC_RUN_ID=a SLURM_PROCID=1 SLURM_NTASKS=2 | head:29501",
        TORCHRUN + "MASTER_ADDR=head MASTER_PORT=65535 | head:65534",
        SLURM + "SLURM_STEP_NODELIST=gpu[07-09,12],cpu1 | gpu07:20755",
        SLURM + "SLURM_STEP_NODELIST=r[1,2]n[03-04] SLURM_JOB_NODELIST=a,b | r1n03:20755",
        SLURM + "SLURM_NODELIST=a.site,b.site SLURM_STEP_ID=1 | a.site:20756",
        SLURM + "SLURM_NODELIST=a,b SLURM_HET_SIZE=2 SLURMD_NODENAME=b SLURM_GTIDS=0,9 | b:20755",
        SLURM + "SLURM_NODELIST=a,b MASTER_ADDR=head MASTER_PORT=1 | head:2"
      })
  void acrossHostsTheRootAndTheDeviceComeFromTheLauncher(String variables, String root) {
    join(variables + WITH_ID, DEFAULTS);
    verify(backend).join(ID, 9, 16, DEFAULTS.device(1).root(root));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "JOB_COMPLETION_INDEX=9 MUSTER_RANKS=16",
        TORCHRUN + "MASTER_ADDR=head MUSTER_ROOT=other:1",
        TORCHRUN + "MASTER_ADDR=head LOCAL_WORLD_SIZE=16",
        SLURM + "SLURM_NODELIST=gpu[07]",
        "OMPI_COMM_WORLD_RANK=9 OMPI_COMM_WORLD_SIZE=16 SLURM_PROCID=0 SLURM_NTASKS=2",
        "PMI_RANK=9 PMI_SIZE=16 MPI_LOCALNRANKS=16 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
        "PMI_RANK=9 PMI_SIZE=16"
      })
  void otherwiseTheRootIsLeftAlone(String variables) {
    join(variables + WITH_ID, DEFAULTS);
    verify(backend).join(ID, 9, 16, DEFAULTS.device(1));
  }

  @Test
  void theCallersChoicesWin() {
    Options own = DEFAULTS.device(3).root("mine:1");
    join(TORCHRUN + "MASTER_ADDR=head" + WITH_ID, own);
    verify(backend).join(ID, 9, 16, own);
    when(backend.platform().driver().currentContext()).thenReturn(1L);
    join("MUSTER_RANK=1 MUSTER_RANKS=2" + WITH_ID, DEFAULTS);
    verify(backend).join(ID, 1, 2, DEFAULTS);
  }

  @Test
  void underMpirunTheLauncherGathers() {
    join(
        "OMPI_COMM_WORLD_RANK=9 OMPI_COMM_WORLD_SIZE=16 OMPI_COMM_WORLD_LOCAL_RANK=2 PMIX_NAMESPACE=1",
        DEFAULTS);
    verify(backend).join(any(Bootstrap.class), eq(DEFAULTS.device(2)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE"})
  void theIdMayBeInAFileAsEditorsSaveIt(String charset, @TempDir Path folder) throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("the id"), "\ufeff" + ID.text() + "\r\n", Charset.forName(charset));
    Map<String, String> variables =
        Map.of("MUSTER_RANK", "0", "MUSTER_RANKS", "2", "MUSTER_ID_FILE", file.toString());
    var _ = Launcher.find(variables).orElseThrow().join(backend, DEFAULTS);
    verify(backend).join(ID, 0, 2, DEFAULTS.device(0));
  }

  @Test
  void onOneHostRanksTakeTheFirstIdOfferedAndTheNextJobANewOne() {
    String job =
        "WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 TORCHELASTIC_RUN_ID=" + ProcessHandle.current().pid();
    UniqueId second = UniqueId.withSecret("2".repeat(32).getBytes(StandardCharsets.UTF_8));
    when(backend.newId()).thenReturn(ID).thenReturn(second);
    when(backend.join(any(), eq(0), anyInt(), any()))
        .then(_ -> launcher(job + " RANK=1").join(backend, DEFAULTS));
    join(job + " RANK=0", DEFAULTS);
    verify(backend).join(ID, 1, 2, DEFAULTS.device(1));
    join(job + " RANK=0", DEFAULTS);
    verify(backend).join(second, 1, 2, DEFAULTS.device(1));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        TORCHRUN + "MASTER_ADDR=head | MUSTER_ID",
        SLURM + "SLURM_NODELIST=a,b | MUSTER_ID",
        SLURM + "SLURM_NODELIST=a[ | 'a['",
        SLURM + "SLURM_NODELIST=a[1-999999999] | at most 65536",
        SLURM + "SLURM_NODELIST=a[3-1] | 'a[3-1]'",
        "SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_JOB_ID=7 | Put srun before",
        "SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_JOB_ID=7 SLURM_STEP_ID=4294967290 | Put srun before",
        SLURM + "MPI_LOCALNRANKS=4 PMI_ID=2 | MPI_LOCALNRANKS is set too",
        SLURM + "PMIX_RANK=2 PMIX_NAMESPACE=prterun-a-1 | PMIX_RANK is set too",
        "RANK=first WORLD_SIZE=2 | RANK is",
        "MUSTER_RANK=0 MUSTER_RANKS=2 MUSTER_ID_FILE=no/such/file | no/such/file"
      })
  void aMistakeIsNamed(String variables, String words) {
    assertThatThrownBy(() -> join(variables, DEFAULTS))
        .hasMessageContainingAll("INVALID_ARGUMENT", words);
  }

  @Test
  void aRankAloneIsNoLauncher() {
    assertThat(Launcher.find(Map.of("RANK", "0", "JOB_COMPLETION_INDEX", "0", "SLURM_NTASKS", "2")))
        .isEmpty();
  }

  private void join(String variables, Options options) {
    var _ = launcher(variables).join(backend, options);
  }

  private static Launcher launcher(String variables) {
    Map<String, String> environment = new HashMap<>();
    for (String setting : variables.split(" +", -1)) {
      String[] parts = setting.split("=", 2);
      environment.put(parts[0], parts[1]);
    }
    return Launcher.find(environment).orElseThrow();
  }
}
