package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.DataType.FLOAT64;
import static dev.muster.DataType.INT64;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.Transfer;
import dev.muster.harness.Layout;
import dev.muster.harness.Scenario;
import dev.muster.sim.ScriptedPlugin;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Operations across nodes that take several pieces, segments or turns of the workspace. */
class SpanningSizesTest {
  private static final int MIB = 1 << 20;

  private static void run(String hosts, boolean onCpus, SimulatedJob.RankScript script) {
    new ClusterJob(3, 0).ranks(numbers(hosts), _ -> onCpus, script).job.succeed();
  }

  private static long value(int rank, long index) {
    return 6 * (index * 1000 + rank);
  }

  private static Buffer filled(Communicator comm, int count) {
    long[] values = new long[count];
    Arrays.setAll(values, i -> value(comm.rank(), i));
    Buffer buffer = comm.allocate(8L * count);
    buffer.write(0, MemorySegment.ofArray(values));
    return buffer;
  }

  private static void expect(
      Communicator comm, Buffer buffer, int count, IntToLongFunction expected) {
    comm.await(comm.stream());
    long[] got = new long[count];
    buffer.read(0, MemorySegment.ofArray(got));
    assertThat(IntStream.range(0, count).filter(i -> got[i] != expected.applyAsLong(i)).findFirst())
        .isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void anAllReduceOfTwoSegments(boolean onCpus) {
    int count = 2 * MIB / 8 + 5001;
    run(
        "0 1",
        onCpus,
        (comm, _) -> {
          Buffer sums = comm.allocate(8L * count);
          comm.allReduce(filled(comm, count), sums, count, INT64, SUM, comm.stream());
          expect(comm, sums, count, i -> value(0, i) + value(1, i));
        });
  }

  @Test
  void anAverageIsScatteredOverTwoTurnsOfTheWorkspace() {
    int count = 2 * MIB / 8 + 77;
    run(
        "0 1",
        true,
        (comm, _) -> {
          Buffer part = comm.allocate(8L * count);
          comm.reduceScatter(
              filled(comm, 2 * count), part, count, INT64, ReduceOp.AVERAGE, comm.stream());
          expect(comm, part, count, i -> value(0, (long) comm.rank() * count + i) + 3);
        });
  }

  @Test
  void anAllToAllInPlaceOfTwoTurns() {
    int count = 4 * MIB / 8 + 3;
    run(
        "0 1",
        true,
        (comm, _) -> {
          Buffer blocks = filled(comm, 2 * count);
          comm.allToAll(blocks, blocks, count, INT64, comm.stream());
          expect(
              comm,
              blocks,
              2 * count,
              i -> value(i / count, (long) comm.rank() * count + i % count));
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {5, MIB / 8, MIB / 8 + 1})
  void aGpuSwapsLegsWithTwoPeersAtOnce(int count) {
    new ClusterJob(3, 0)
        .ranks(
            numbers("0 1 2"),
            rank -> rank > 0,
            (comm, _) -> {
              Buffer out = filled(comm, count);
              List<Integer> peers = comm.rank() == 0 ? List.of(1, 2) : List.of(0);
              List<Buffer> in = List.of(comm.allocate(8L * count), comm.allocate(8L * count));
              List<Transfer> transfers = new ArrayList<>();
              for (int i = 0; i < peers.size(); i++) {
                transfers.add(Transfer.send(out, count, INT64, peers.get(i)));
                transfers.add(Transfer.receive(in.get(i), count, INT64, peers.get(i)));
              }
              comm.exchange(transfers, comm.stream());
              for (int i = 0; i < peers.size(); i++) {
                int peer = peers.get(i);
                expect(comm, in.get(i), count, index -> value(peer, index));
              }
            })
        .job
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"0 1 2", "0 1 1 2", "0 1 0 1"})
  void anAllGatherSendsEachBlockOnlyWhereItIsMissing(String hosts) {
    List<Integer> placing = numbers(hosts);
    int count = 4096;
    var cluster = new ClusterJob(3, 0);
    cluster
        .ranks(
            placing,
            _ -> true,
            (comm, _) -> {
              Buffer all = comm.allocate(8L * count * comm.size());
              comm.allGather(filled(comm, count), all, count, INT64, comm.stream());
              expect(comm, all, count * comm.size(), i -> value(i / count, i % count));
            })
        .job
        .succeed();
    long blocks =
        IntStream.range(0, 3).mapToLong(cluster.job.simulation.network()::bytesSent).sum()
            / (8L * count);
    assertThat(blocks).isEqualTo(placing.size() * (placing.stream().distinct().count() - 1));
  }

  @ParameterizedTest
  @CsvSource({"1024, 3", "8192, 1"})
  void aLargeAllReduceOverFourNodesSendsLessThanASmallOneForEachByte(int count, long times) {
    ClusterJob cluster =
        ClusterJob.spread(
            4,
            0,
            (comm, _) -> {
              Buffer sums = filled(comm, count);
              comm.allReduce(sums, sums, count, INT64, SUM, comm.stream());
              expect(comm, sums, count, i -> 4 * value(0, i) + 36);
            });
    cluster.job.succeed();
    assertThat(cluster.job.simulation.network().bytesSent(3) / (8L * count)).isEqualTo(times);
  }

  @ParameterizedTest
  @ValueSource(strings = {"sender", "allGather", "allToAll"})
  void aRankThatOnlySendsStillLearnsOfADisagreement(String what) {
    SimulatedJob job =
        ClusterJob.spread(
                2,
                0,
                (comm, _) -> {
                  Buffer buffer = filled(comm, 8);
                  Buffer other = filled(comm, 8);
                  DataType type = comm.rank() == 0 ? INT64 : FLOAT64;
                  switch (what) {
                    case "allGather" -> comm.allGather(buffer, other, 0, type, comm.stream());
                    case "allToAll" -> comm.allToAll(buffer, other, 0, type, comm.stream());
                    default ->
                        comm.exchange(
                            List.of(
                                comm.rank() == 0
                                    ? Transfer.send(buffer, 1, type, 1)
                                    : Transfer.receive(buffer, 1, type, 0)),
                            comm.stream());
                  }
                })
            .job;
    assertThat(job.stories()).containsOnly("RANK_MISMATCH");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void collNetDoesTheLeadersSum(boolean onCpus) {
    List<String> calls = new ArrayList<>();
    Scenario scenario =
        Scenario.of(
                rank -> {
                  try (Communicator comm = rank.join();
                      Buffer values = comm.allocate(12);
                      Buffer sums = comm.allocate(12)) {
                    values.write(new float[] {1, 2, 3f + comm.rank()});
                    comm.allReduce(values, sums, 3, FLOAT32, SUM, comm.stream());
                    comm.await(comm.stream());
                    assertThat(sums.readFloats(3)).containsExactly(2, 4, 7);
                  }
                })
            .layout(Layout.processes(2).onHosts(2))
            .environment("NCCL_COLLNET_ENABLE", "1")
            .plugin(
                ScriptedPlugin.version(6).withCollNet(6).withScript((call, _) -> calls.add(call)));
    assertThatRun((onCpus ? scenario.cpuRanks() : scenario).run()).keptEveryPromise().succeeded();
    assertThat(calls).filteredOn("collNetIallreduce"::equals).hasSize(2);
  }
}
