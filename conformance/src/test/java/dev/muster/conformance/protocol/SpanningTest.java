package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT16;
import static dev.muster.DataType.INT32;
import static dev.muster.DataType.INT8;
import static dev.muster.ReduceOp.AVERAGE;
import static dev.muster.ReduceOp.MAX;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Options;
import dev.muster.Transfer;
import dev.muster.harness.Layout;
import dev.muster.harness.RunAssert;
import dev.muster.harness.Scenario;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.Streams;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every operation across nodes, equal or not, consecutive or not, on GPUs and CPUs. */
class SpanningTest {
  @ParameterizedTest
  @CsvSource({
    "0 0 1 1, gpu, 5",
    "0 1 0 1 2, gpu, 3",
    "0 1 2 3 4 5, cpu, 0",
    "0 1 2 3 4 5, cpu, 9001",
    "0 1 1 2, mixed, 7",
    "0 1 2 3 4 5 6 0 1 2 3, cpu, 1",
    "0 1 1, gpu, 600001",
    "0 1, cpu, 1100001"
  })
  void everyOperationIsRight(String layout, String kind, int count) {
    List<Integer> hosts = numbers(layout);
    IntPredicate onCpu = rank -> kind.equals("cpu") || (kind.equals("mixed") && rank % 3 == 0);
    new ClusterJob(Collections.max(hosts) + 1, count)
        .ranks(
            hosts,
            onCpu,
            (comm, _) -> {
              int n = comm.size();
              int me = comm.rank();
              int last = n - 1;
              Buffer in = comm.allocate(4L * n * count);
              Buffer out = comm.allocate(4L * n * count);
              IntUnaryOperator own = i -> value(me, i);
              IntUnaryOperator total = i -> n * value(0, i) + 1000 * n * last / 2;
              in.write(0, ints(n * count, own));
              long stream = comm.stream();

              comm.allReduce(in, out, count, INT32, SUM, stream);
              expect(comm, out, count, total);
              comm.reduce(in, out, count, INT32, MAX, last, stream);
              expect(comm, out, count, me == last ? i -> value(last, i) : total);
              comm.reduceScatter(in, out, count, INT32, SUM, stream);
              expect(comm, out, count, i -> total.applyAsInt(me * count + i));
              comm.broadcast(in, out, count, INT32, last, stream);
              expect(comm, out, count, i -> value(last, i));
              comm.allGather(in, out, count, INT32, stream);
              expect(comm, out, n * count, i -> value(i / count, i % count));
              comm.exchange(
                  List.of(
                      Transfer.send(in, count, INT32, (me + 1) % n),
                      Transfer.receive(out, count, INT32, (me + last) % n)),
                  stream);
              expect(comm, out, count, i -> value((me + last) % n, i));
              comm.allToAll(in, out, count, INT32, stream);
              expect(comm, out, n * count, i -> value(i / count, me * count + i % count));
              comm.allToAll(out, out, count, INT32, stream);
              expect(comm, out, n * count, own);
              comm.allReduce(in, in, count, INT32, AVERAGE, stream);
              expect(comm, in, count, i -> value(0, i) + 500 * last);
              assertThat(comm.allGather(new byte[me]))
                  .extracting(bytes -> bytes.length)
                  .isEqualTo(IntStream.range(0, n).boxed().toList());
            })
        .job
        .succeed();
  }

  @Test
  void aDeathOnTheWayToAForcedNetworkIsNoticedAtOnce() {
    Scenario forced =
        Scenario.of(new StandardJob(256))
            .layout(Layout.processes(2))
            .cpuRanks()
            .options(Options.defaults().forceNetwork(true).bufferSize(4096));
    RunAssert.assertThatRun(forced.replay("--seed 1 --fault 1:memfd_create:1=terminate:300us"))
        .keptEveryPromise()
        .blamed(1);
  }

  @Test
  void aRankThatStallsInTheDriverWhileChoosingANetworkIsNamed() {
    Scenario apart =
        Scenario.of(new StandardJob(256))
            .machine(Machine.preset("dgx-a100").withHosts(2))
            .layout(Layout.processes(2).onHosts(2));
    RunAssert.assertThatRun(apart.replay("--seed 2 --fault 0:cuCtxSetCurrent:31=delay:8s"))
        .keptEveryPromise()
        .blamed(0);
  }

  @Test
  void narrowTypesAccumulateInWideOnes() {
    new ClusterJob(3, 1)
        .ranks(
            numbers("0 0 1 2"),
            _ -> false,
            (comm, _) -> {
              Buffer buffer = comm.allocate(4);
              // In float16, 2048 + 1 is 2048.
              short[] half = {
                Float.floatToFloat16(comm.rank() == 0 ? 2048 : comm.rank() == 3 ? 0 : 1)
              };
              buffer.write(0, MemorySegment.ofArray(half));
              comm.allReduce(buffer, buffer, 1, FLOAT16, SUM, comm.stream());
              buffer.read(0, MemorySegment.ofArray(half));
              assertThat(Float.float16ToFloat(half[0])).isEqualTo(2050);
              byte[] small = {120};
              buffer.write(0, MemorySegment.ofArray(small));
              comm.allReduce(buffer, buffer, 1, INT8, AVERAGE, comm.stream());
              buffer.read(0, MemorySegment.ofArray(small));
              assertThat(small).containsExactly(120);
            })
        .job
        .succeed();
  }

  @Test
  void onlyLeadersUseTheNetworkAndTheRingRunsNodeByNode() {
    new ClusterJob(2, 1)
        .ranks(
            numbers("0 1 0 1 0"),
            _ -> false,
            (comm, _) -> {
              Buffer buffer = comm.allocate(4);
              comm.allReduce(buffer, buffer, 1, INT32, SUM, comm.stream());
              comm.await(comm.stream());
              assertThat(comm.links())
                  .filteredOn(link -> link.kind() == LinkKind.NETWORK)
                  .extracting(Link::to)
                  .isEqualTo(comm.rank() < 2 ? List.of(1 - comm.rank()) : List.of());
              assertThat(comm.links())
                  .filteredOn(link -> link.kind() == LinkKind.IPC_DEVICE)
                  .hasSize(2 - comm.rank() % 2)
                  .allMatch(link -> link.from() == comm.rank() && link.to() % 2 == comm.rank() % 2);
              assertThat(comm.ring().ranks()).containsExactly(4, 2, 0, 3, 1);
              assertThat(comm.network()).contains("IB");
              assertThat(comm.isRingDirect()).isFalse();
            })
        .job
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void theNetworkCanBeForcedOnOneHostWithNoRoot(int perProcess) {
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers("0 0 0"),
            perProcess,
            OPTIONS.forceNetwork(true),
            Map.of(),
            (comm, _) -> {
              Buffer buffer = comm.allocate(4);
              buffer.write(0, ints(1, _ -> 1 << comm.rank()));
              comm.allReduce(buffer, buffer, 1, INT32, SUM, Streams.DEFAULT);
              expect(comm, buffer, 1, _ -> 7);
              assertThat(comm.links())
                  .allMatch(link -> (link.kind() == LinkKind.NETWORK) == (link.to() != link.from()))
                  .hasSizeGreaterThan(1);
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void nodesThatDisagreeAllGetAMismatch(int mistake) {
    SimulatedJob job =
        new ClusterJob(2, mistake)
            .ranks(
                numbers("0 0 1 1"),
                _ -> false,
                (comm, _) -> {
                  int node = comm.rank() / 2;
                  Buffer buffer = comm.allocate(mistake == 0 ? 40 + node : 40);
                  if (mistake == 1 && node == 0) {
                    comm.barrier();
                  }
                  comm.broadcast(
                      buffer,
                      buffer,
                      mistake == 2 ? 1 + node : 1,
                      INT32,
                      mistake == 3 ? 2 * node : 0,
                      comm.stream());
                  comm.await(comm.stream());
                })
            .job;
    assertThat(job.stories()).containsOnly("RANK_MISMATCH");
  }

  private static int value(int rank, int index) {
    return 1000 * rank + index % 997;
  }

  private static MemorySegment ints(int count, IntUnaryOperator value) {
    return MemorySegment.ofArray(IntStream.range(0, count).map(value).toArray());
  }

  private static void expect(Communicator comm, Buffer buffer, int count, IntUnaryOperator value) {
    comm.await(comm.stream());
    MemorySegment actual = MemorySegment.ofArray(new int[count]);
    buffer.read(0, actual);
    assertThat(actual.mismatch(ints(count, value))).isEqualTo(-1);
  }
}
