package dev.muster.harness.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Options;
import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.harness.Layout;
import dev.muster.harness.Scenario;
import dev.muster.harness.jobs.WindowJob;
import dev.muster.harness.sweep.Sweep;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Short sweeps of windows and shared objects. {@code muster sweep --window} makes the whole ones.
 */
class WindowSweepsTest {
  private static final Machine MACHINE =
      Machine.preset("dgx-a100").withLimits(Limits.DEFAULTS.withHugePages(8));

  @ParameterizedTest
  @CsvSource({
    "ANONYMOUS, OFF, SCM_RIGHTS, 2",
    "MEMFD, PREFER, PIDFD_GETFD, 1",
    "POSIX, OFF, SCM_RIGHTS, 1",
    "SYSTEM_V, PREFER, SCM_RIGHTS, 1",
    "HUGETLBFS, OFF, SCM_RIGHTS, 1",
    "DEVICE_IPC, OFF, SCM_RIGHTS, 1",
    "DEVICE_CUMEM, OFF, PIDFD_GETFD, 1"
  })
  void everyKindSurvivesFaults(
      Window.Kind kind, WindowOptions.HugePages huge, Window.Passing passing, int perProcess) {
    WindowOptions usual = WindowOptions.defaults().hugePages(huge).passing(passing);
    // cuMem is the default here. A fault can turn it off, and asking for it is then a wrong call.
    WindowOptions options = kind == Window.Kind.DEVICE_CUMEM ? usual : usual.kind(kind);
    Scenario scenario =
        Scenario.of(new WindowJob(256, options))
            .machine(MACHINE)
            .layout(Layout.packed(2, perProcess))
            .options(Options.defaults().bufferSize(4096));
    Sweep sweep =
        Sweep.of(kind.isOnDevice() ? scenario : scenario.cpuRanks())
            .stride(61)
            .secondFaults(10)
            .explore(10);
    assertThat(sweep.run().requireClean().runs()).isGreaterThan(30);
  }
}
