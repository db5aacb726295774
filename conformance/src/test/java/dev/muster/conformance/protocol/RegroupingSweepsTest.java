package dev.muster.conformance.protocol;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.assertThat;
import dev.muster.Buffer;
import dev.muster.Communicator;
import org.junit.jupiter.params.provider.CsvSource;
import java.time.Duration;
import dev.muster.Failure;
import java.util.List;
import dev.muster.MusterException;
import dev.muster.Options;
import org.junit.jupiter.params.ParameterizedTest;
import dev.muster.WindowOptions;
import dev.muster.core.grid.Extents;
import dev.muster.core.grid.Grid;
import dev.muster.core.grid.Halo;
import dev.muster.harness.Layout;
import dev.muster.harness.Rank;
import dev.muster.harness.RankCode;
import dev.muster.harness.Scenario;
import dev.muster.harness.StandardJob;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.sweep.Sweep;
import dev.muster.sim.machine.Machine;

/** Sweeps of split, shrink and the exchange of faces. They are thin unless {@code -Dstride=1} is given. */
class RegroupingSweepsTest {
  private static final int STRIDE = Integer.getInteger("stride", 151);
  private static final Duration PATIENCE = Duration.ofMillis(1500);

  @ParameterizedTest
  @CsvSource({"3, 1, false", "4, 2, true"})
  void split(int ranks, int hosts, boolean onCpus) {
    RankCode code = rank -> {
      try (Communicator comm = rank.join(); Communicator part = comm.split(comm.rank() % 2, 0)) {
        use(part, index -> 2 * index + comm.rank() % 2, () -> reduce(part));
      }
    };
    requireClean(sweep(code, ranks, hosts, onCpus));
  }

  @ParameterizedTest
  @CsvSource({"3, 1, false", "4, 2, true"})
  void shrink(int ranks, int hosts, boolean onCpus) {
    requireClean(sweep(RegroupingSweepsTest::outliveAFailure, ranks, hosts, onCpus).always(List.of(Fault.parse("0:@working=kill"))));
  }

  @ParameterizedTest
  @CsvSource({"2, 1, false", "2, 2, false", "4, 2, true"})
  void exchange(int ranks, int hosts, boolean onCpus) {
    RankCode code = rank -> {
      try (Communicator world = rank.join(); Grid grid = Grid.of(world, rank.platform(), Extents.of(ranks));
          Halo halo = GridTest.halo(grid, WindowOptions.defaults())) {
        GridTest.exchange(grid, halo, 2);
      }
    };
    requireClean(sweep(code, ranks, hosts, onCpus));
  }

  private static void outliveAFailure(Rank rank) {
    try (Communicator comm = rank.join()) {
      rank.point("working");
      assertThatThrownBy(comm::barrier).isInstanceOf(MusterException.class);
      try (Communicator smaller = comm.shrink(PATIENCE)) {
        reduce(smaller);
      }
    }
  }

  /** The harness knows ranks by their first numbers, so a part's culprit is given that. */
  private static void use(Communicator part, java.util.function.IntUnaryOperator oldRank, Runnable work) {
    try (part) {
      work.run();
    } catch (MusterException e) {
      Failure own = e.failure();
      throw new MusterException(new Failure(own.code(), own.culprit().stream().map(oldRank).findFirst(), own.step(), own.detail(), own.nativeCall(), own.remedy()), e);
    }
  }

  private static void reduce(Communicator comm) {
    try (Buffer buffer = comm.allocate(64)) {
      StandardJob.allReduce(comm, buffer, 0);
    }
  }

  private static Sweep sweep(RankCode code, int ranks, int hosts, boolean onCpus) {
    Scenario scenario = Scenario.of(code).machine(Machine.preset("dgx-a100").withHosts(hosts)).layout(Layout.processes(ranks).onHosts(hosts)).options(Options.defaults().bufferSize(1 << 16));
    return Sweep.of(onCpus ? scenario.cpuRanks() : scenario).stride(STRIDE).secondFaults(1000 / STRIDE).explore(1000 / STRIDE);
  }

  private static void requireClean(Sweep sweep) {
    assertThat(sweep.run().requireClean().runs()).isGreaterThan(10);
  }
}
