package dev.muster.conformance.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.conformance.rules.OperationBatch;
import dev.muster.harness.Layout;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import dev.muster.harness.Scenario;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.probe.Detail;
import dev.muster.harness.sweep.Sweep;
import dev.muster.harness.sweep.SweepReport;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Streams;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** No fault during any operation, or a replay of it, hangs, leaks, races or tells two stories. */
class CollectivesSweepTest {
  /** With {@code -Dstride=1}, faults go at every call. */
  private static final int STRIDE = Integer.getInteger("stride", 61);

  private static final OperationBatch WORKOUT =
      OperationBatch.of(DataType.FLOAT16, List.of(ReduceOp.SUM), 3, 150, 250, 1);

  @ParameterizedTest
  @CsvSource({
    "rtx4090-2, 0 1 0, 1, false",
    "dgx-a100, 0 0 0, 3, false",
    "dgx-a100, 0 1 2, 1, true"
  })
  void faultsAreSurvived(String machine, String devices, int perProcess, boolean captured) {
    Scenario scenario =
        Scenario.of(rank -> work(rank, captured))
            .machine(Machine.preset(machine))
            .layout(Layout.packed(3, perProcess))
            .devices(SimulatedJob.numbers(devices));
    sweep(scenario);
  }

  /**
   * Large calls run in place, are staged in a buffer that only the parent has mapped, or take a
   * ring.
   */
  @ParameterizedTest
  @CsvSource({"dgx-a100, false", "dgx-a100, true", "pcie-8, false"})
  void faultsAreSurvivedInLargeCalls(String machine, boolean inPart) {
    OperationBatch all =
        OperationBatch.of(DataType.INT64, List.of(ReduceOp.MAX), 3, 530_000, 540_000, 1);
    // The usual stride takes one collective that spreads and one that has a root.
    OperationBatch batch =
        new OperationBatch(
            all.operations().stream()
                .filter(each -> STRIDE < 61 || each.operation().name().matches("(ALL_)?REDUCE"))
                .toList());
    Scenario scenario =
        Scenario.of(
            rank -> {
              try (Communicator comm = rank.join(rank.options().bufferSize(256 << 10));
                  Buffer buffer = batch.allocate(comm);
                  Communicator part = inPart ? comm.split(0, 0) : null) {
                batch.enqueue(inPart ? part : comm, buffer.address(), comm.stream());
                (inPart ? part : comm).await(comm.stream());
                batch.check(comm, buffer);
              }
            });
    sweep(scenario.topology(machine).layout(Layout.processes(3)));
  }

  private static void sweep(Scenario scenario) {
    SweepReport report =
        Sweep.of(scenario)
            .kinds(Set.of(FaultKind.ERROR, FaultKind.KILL))
            .stride(STRIDE)
            .secondFaults(0)
            .explore(0)
            .run()
            .requireClean();
    assertThat(report.runs()).isGreaterThan(10);
  }

  /** On a real GPU, one in ten such graphs stalled at its first launch if it did. */
  @ParameterizedTest
  @CsvSource({"1, 0 1 2", "2, 2", "3, ''"})
  void aGraphHoldsItsStreamOnlyOnARankThatSharesNoContext(int perProcess, String holders) {
    Run run =
        Scenario.of(rank -> work(rank, true))
            .layout(Layout.packed(3, perProcess))
            .devices(List.of(0, 0, 0))
            .run(new Trial(0, List.of(), Detail.CALLS));
    assertThat(run.succeeded()).isTrue();
    assertThat(
            run.traceEvents().stream()
                .filter(call -> call.point().equals("cuStreamBatchMemOp"))
                .map(call -> String.valueOf(call.rank()))
                .distinct()
                .sorted()
                .collect(Collectors.joining(" ")))
        .isEqualTo(holders);
  }

  private static void work(Rank rank, boolean captured) {
    byte[] image = WORKOUT.input(rank.index(), rank.count());
    try (Communicator comm = rank.join(rank.options().bufferSize(800));
        Buffer buffer = comm.allocate(image.length)) {
      buffer.write(0, MemorySegment.ofArray(image));
      long stream = comm.stream();
      if (captured) {
        // The capture begins while this may still be running.
        comm.allReduce(0, 0, 0, DataType.INT8, ReduceOp.SUM, stream);
        replay(
            rank.platform().streams(), comm, () -> WORKOUT.enqueue(comm, buffer.address(), stream));
      } else {
        WORKOUT.enqueue(comm, buffer.address(), stream);
      }
      comm.await(stream);
      buffer.read(0, MemorySegment.ofArray(image));
      WORKOUT.check(image, rank.index(), rank.count());
    }
  }

  private static void replay(Streams streams, Communicator comm, Runnable work) {
    long stream = comm.stream();
    try {
      streams.beginCapture(stream);
      work.run();
      long graph = streams.endCapture(stream);
      try {
        streams.replay(graph, stream);
      } finally {
        streams.destroyGraph(graph);
      }
    } catch (PlatformException e) {
      comm.abort();
      comm.await(stream);
    }
  }
}
