package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.ReduceOp;
import dev.muster.conformance.protocol.SimulatedJob.RankScript;
import dev.muster.harness.Layout;
import dev.muster.harness.Scenario;
import dev.muster.harness.sweep.Sweep;
import dev.muster.harness.sweep.SweepReport;
import dev.muster.platform.Platform;
import dev.muster.platform.Resource;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Communicators made from another: by a split, and by the survivors of a failure. */
class SplitTest {
  private static final Duration PATIENCE = Duration.ofSeconds(2);

  @ParameterizedTest
  @CsvSource({
    "dgx-a100, 0 1 2 3, 4",
    "dgx1-v100, 0 5 6 3, 1",
    "dgx-a100, 0 0 0 0, 2",
    "dgx-a100, -1 -1 -1 -1, 1"
  })
  void partsAreOrderedByKeyAndWorkBesideTheirParent(
      String machine, String devices, int perProcess) {
    new SimulatedJob(machine, 1)
        .ranks(numbers(devices), perProcess, SplitTest::useRowsAndColumns)
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"0 0 1 1", "0 1 1 2"})
  void partsMaySpanHosts(String hosts) {
    new ClusterJob(3, 1)
        .ranks(numbers(hosts), _ -> false, SplitTest::useRowsAndColumns)
        .job
        .succeed();
  }

  @Test
  void partsHaveLinksOfTheirOwnAndMayOutliveTheirParent() {
    SimulatedJob job = new SimulatedJob("dgx-a100", 1);
    job.ranks(
            numbers("0 1"),
            1,
            (comm, platform) -> {
              LongSupplier mappings = () -> Checks.held(job, comm.rank(), Resource.CUMEM_MAPPING);
              List<Communicator> parts = new ArrayList<>();
              for (int i = 1; i <= 3; i++) {
                parts.add(comm.split(0, 0));
                assertThat(mappings.getAsLong()).isEqualTo(2 + 2 * i);
              }
              parts.removeFirst().close();
              platform.tasks().sleep(100_000_000);
              assertThat(mappings.getAsLong()).isEqualTo(6);
              parts.add(comm.split(0, -comm.rank()));
              parts.add(parts.getLast().split(0, 0));
              assertThat(parts)
                  .extracting(Communicator::bufferSize)
                  .containsOnly(comm.bufferSize());
              comm.close();
              for (Communicator part : parts) {
                assertThat(sum(part, comm.rank() + 1)).isEqualTo(3);
                part.close();
              }
            })
        .succeed();
  }

  @Test
  void aPartFailsWithoutItsParent() {
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers("0 1 2"),
            1,
            (comm, _) -> {
              try (Communicator part = comm.split(comm.rank() / 2, 0)) {
                part.abort();
              }
              assertThat(sum(comm, 1)).isEqualTo(3);
            })
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({
    "0 0 0 0, 0",
    "0 0 0 0, 2",
    "0 0 0 0 0, 0 3",
    "0 1 2 2, 0",
    "0 0 1 1, 2",
    "0 0 1 1 2, 0 1",
    "0 1, 1"
  })
  void survivorsAgreeAndCarryOn(String hosts, String dead) {
    List<Integer> victims = numbers(dead);
    List<Integer> survivors =
        IntStream.range(0, numbers(hosts).size())
            .filter(rank -> !victims.contains(rank))
            .boxed()
            .toList();
    RankScript script =
        shrinkingWithout(
            victims,
            (smaller, old) -> {
              assertThat(smaller.rank()).isEqualTo(survivors.indexOf(old));
              assertThat(smaller.size()).isEqualTo(survivors.size());
              assertThat(sum(smaller, old))
                  .isEqualTo(survivors.stream().mapToInt(rank -> rank).sum());
            });
    SimulatedJob job = new ClusterJob(3, 1).ranks(numbers(hosts), _ -> false, script).job;
    assertThat(job.stories()).filteredOn("SUCCESS"::equals).hasSameSizeAs(survivors);
    assertThat(job.endings)
        .allMatch(
            ending -> ending == null || victims.size() > 1 || ending.at().compareTo(PATIENCE) < 0);
  }

  @Test
  void aMinorityDoesNotCarryOn() {
    SimulatedJob job =
        new SimulatedJob("dgx-a100", 1)
            .ranks(
                numbers("0 1 2 3"),
                1,
                (comm, platform) -> {
                  if (comm.rank() == 1 || comm.rank() == 2) {
                    assertThatThrownBy(comm::barrier).isInstanceOf(MusterException.class);
                  } else {
                    shrinkingWithout(List.of(3), (_, _) -> {}).run(comm, platform);
                  }
                });
    assertThat(job.stories()).containsExactly("TIMEOUT@3", "SUCCESS", "SUCCESS", "killed");
    assertThat(job.endings.getFirst().thrown()).hasMessageContaining("ranks 1, 2, 3 did not");
  }

  @Test
  void neitherTheCulpritNorAHealthyJobCanShrink() {
    SimulatedJob job =
        new SimulatedJob("dgx-a100", 1)
            .ranks(
                numbers("0 1"),
                2,
                (comm, platform) -> {
                  assertThatThrownBy(() -> comm.shrink(PATIENCE))
                      .hasMessageContaining("has not failed");
                  comm.barrier();
                  platform.tasks().sleep(1_000_000);
                  if (comm.rank() == 0) {
                    comm.abort();
                  }
                  assertThatThrownBy(comm::barrier).isInstanceOf(MusterException.class);
                  try (Communicator alone = comm.shrink(PATIENCE)) {
                    assertThat(alone.size()).isEqualTo(1);
                  }
                });
    assertThat(job.stories()).containsExactly("INVALID_USAGE@0", "SUCCESS");
  }

  @Test
  void patienceMayBeEndless() {
    SimulatedJob job =
        new SimulatedJob("dgx-a100", 1)
            .ranks(
                numbers("0 1 2"),
                1,
                (comm, platform) -> {
                  platform.tasks().sleep(100_000_000);
                  if (comm.rank() == 2) {
                    platform.self().abort();
                  }
                  assertThatThrownBy(comm::barrier).isInstanceOf(MusterException.class);
                  comm.shrink(ChronoUnit.FOREVER.getDuration()).close();
                });
    assertThat(job.stories()).containsExactly("SUCCESS", "SUCCESS", "killed");
  }

  @Test
  void noFaultDuringASplitHangsLeaksOrTellsTwoStories() {
    SweepReport report =
        Sweep.of(
                Scenario.of(
                        rank -> {
                          try (Communicator comm = rank.join();
                              Communicator _ = comm.split(0, 0)) {
                            comm.barrier();
                          }
                        })
                    .layout(Layout.processes(3)))
            .stride(41)
            .secondFaults(0)
            .explore(0)
            .run();
    assertThat(report.findings()).isEmpty();
  }

  private static RankScript shrinkingWithout(
      List<Integer> victims, BiConsumer<Communicator, Integer> then) {
    return (comm, platform) -> {
      platform.tasks().sleep(100_000_000);
      if (victims.contains(comm.rank())) {
        platform.self().abort();
      }
      assertThatThrownBy(comm::barrier).isInstanceOf(MusterException.class);
      try (Communicator smaller = comm.shrink(PATIENCE)) {
        comm.close();
        then.accept(smaller, comm.rank());
      }
    };
  }

  private static void useRowsAndColumns(Communicator comm, Platform platform) {
    int rank = comm.rank();
    try (Communicator row = comm.split(rank / 2, -rank);
        Communicator column = comm.split(rank % 2, 0)) {
      assertThat(List.of(row.rank(), row.size(), column.rank(), column.size()))
          .containsExactly(1 - rank % 2, 2, rank / 2, 2);
      assertThat(row.device()).isEqualTo(comm.device());
      assertThat(sum(row, 1 << rank)).isEqualTo(rank < 2 ? 3 : 12);
      assertThat(sum(comm, 1 << rank)).isEqualTo(15);
      assertThat(sum(column, 1 << rank)).isEqualTo(rank % 2 == 0 ? 5 : 10);
    }
  }

  private static float sum(Communicator comm, float value) {
    try (Buffer buffer = comm.allocate(4)) {
      buffer.write(new float[] {value});
      comm.allReduce(buffer, buffer, 1, DataType.FLOAT32, ReduceOp.SUM, comm.stream());
      return buffer.readFloats(1)[0];
    }
  }
}
