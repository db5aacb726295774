package dev.muster.harness;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.FaultKind;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.Detail;
import dev.muster.harness.sweep.Sweep;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Driver;
import dev.muster.platform.NativeError;
import dev.muster.platform.NvmlError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.sim.KernelStandIn;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the harness finds in code that makes CUDA calls of its own beside Muster's. */
class OwnCodeTest {
  private static final String PTX = ".version 7.0 .entry produce(.param .u64 out) {}";
  private static final int COUNT = 64;

  private static void allocateAfterJoining(Rank rank) {
    try (Communicator _ = rank.join()) {
      OwnCodeTest.inContext(rank, memory -> memory.free(memory.allocate(8)));
    }
  }

  private static void inContext(Rank rank, Consumer<DeviceMemory> body) {
    Driver driver = rank.platform().driver();
    driver.init(0);
    driver.setCurrentContext(driver.retainPrimaryContext(rank.index()));
    try {
      body.accept(rank.platform().deviceMemory());
    } finally {
      driver.releasePrimaryContext(rank.index());
    }
  }

  /** A kernel, an all-reduce of its output on another stream, and a read of the sum. */
  private static Scenario reducing(boolean ordersKernel, boolean awaits) {
    RankCode code =
        rank ->
            inContext(
                rank,
                memory -> {
                  Platform p = rank.platform();
                  long module = p.kernels().load(PTX);
                  long compute = p.streams().create(false);
                  long data = memory.allocate(4L * COUNT);
                  try (Communicator comm = rank.join()) {
                    p.kernels()
                        .launch(p.kernels().function(module, "produce"), 1, 1, compute, data);
                    if (ordersKernel) {
                      p.streams().synchronize(compute);
                    }
                    comm.allReduce(
                        data, data, COUNT, DataType.FLOAT32, ReduceOp.SUM, comm.stream());
                    if (awaits) {
                      comm.await(comm.stream());
                    }
                    memory.read(data, MemorySegment.ofArray(new float[1]));
                    comm.await(comm.stream());
                  }
                  memory.free(data);
                  p.streams().destroy(compute);
                  p.kernels().unload(module);
                });
    return Scenario.of(code).kernel("produce", KernelStandIn.NOTHING.writes(0));
  }

  @ParameterizedTest
  @CsvSource({"false, true, kernel produce", "true, false, a copy to the host"})
  void aMissingSynchronisationAroundAnAllReduceIsARaceWithBothStacks(
      boolean ordersKernel, boolean awaits, String other) {
    for (int seed = 0; seed < 20; seed++) {
      Trial trial = Trial.of(seed, List.of());
      assertThatRun(reducing(true, true).run(trial)).succeeded().keptEveryPromise();
      String found = reducing(ordersKernel, awaits).run(trial).breaches().getFirst().toString();
      assertThat(found).contains("DATA_RACE", other, "allReduce(");
      assertThat(found.split("OwnCodeTest.inContext", -1)).hasSize(3);
    }
  }

  @Test
  void aSweepsRunsFindARaceWithoutStacksAndItsReportHasThem() {
    Scenario racing = reducing(false, true);
    assertThat(racing.run(new Trial(0, List.of(), Detail.LEDGER)).breaches().getFirst())
        .asString()
        .contains("DATA_RACE", "kernel produce")
        .doesNotContain("OwnCodeTest");
    assertThat(Sweep.of(racing).run().findings().getFirst())
        .asString()
        .contains("DATA_RACE", "OwnCodeTest.inContext");
  }

  @Test
  void aRankThatFailsBeforeItsJoinIsToldToReportThatToItsPeers() {
    RankCode code =
        rank -> {
          inContext(rank, memory -> memory.free(memory.allocate(8)));
          rank.join().close();
        };
    Run run = Scenario.of(code).ranks(3).run("1:own.cuMemAlloc=OUT_OF_MEMORY");
    assertThat(run.breaches())
        .singleElement()
        .asString()
        .contains(
            "slow notice: rank 1 failed before it joined", "Backend.abortJoin", "cuMemAlloc failed")
        .doesNotContain("MUSTER_ROOT");
  }

  @Test
  void anOwnFaultCountsNoneOfMustersCalls() {
    Scenario scenario = Scenario.of(OwnCodeTest::allocateAfterJoining).ranks(1);
    Run run = scenario.run("0:own.cuMemAlloc=OUT_OF_MEMORY");
    assertThat(run.outcome(0).joined()).isPresent();
    assertThatRun(run).keptEveryPromise().said("cuMemAlloc failed", "injected");
    assertThat(scenario.run("0:own.cuMemAlloc:2=OUT_OF_MEMORY").missedFaults())
        .hasSize(1)
        .first()
        .hasToString("0:own.cuMemAlloc:2=OUT_OF_MEMORY");
  }

  @Test
  void aSweepOfOwnCallsHasOnlyTheirPoints() {
    Scenario scenario = Scenario.of(OwnCodeTest::allocateAfterJoining).ranks(1);
    // The start, and six calls.
    assertThat(
            Sweep.of(scenario)
                .ownCallsOnly()
                .kinds(Set.of(FaultKind.KILL))
                .explore(0)
                .run()
                .requireClean()
                .points())
        .isEqualTo(7);
  }

  @Test
  void everyErrorOfTheDriverAndNvmlCanBeInjectedByNameOrNumber() {
    Map<String, NativeError[]> calls =
        Map.of("cuCtxGetCurrent", CudaError.values(), "nvmlInit", NvmlError.values());
    calls.forEach(
        (call, errors) -> {
          for (NativeError error : errors) {
            assertThat(
                    Stream.of(error, error.symbol(), error.code())
                        .map(name -> Fault.parse("0:" + call + "=" + name)))
                .containsOnly(Fault.error(0, call, 1, error));
          }
        });
  }

  @ParameterizedTest
  @CsvSource({
    "ILLEGAL_ADDRESS, true",
    "710, true",
    "ECC_UNCORRECTABLE, true",
    "OUT_OF_MEMORY, false"
  })
  void aStickyErrorEndsTheContext(String error, boolean sticky) {
    RankCode code =
        rank ->
            inContext(
                rank,
                memory -> {
                  assertThatThrownBy(memory::freeBytes).isInstanceOf(PlatformException.class);
                  rank.platform().streams().synchronizeAll();
                });
    Run run = Scenario.of(code).ranks(1).run("0:cuMemGetInfo=" + error);
    assertThatRun(run).keptEveryPromise();
    assertThat(run.succeeded()).isEqualTo(!sticky);
  }

  @Test
  void theJobOfMustersOwnSweepsOutlivesAStickyErrorAtAnyCall() {
    Scenario scenario = Scenario.of(new StandardJob(64));
    scenario.run().traceEvents().stream()
        .filter(pass -> pass.rank() == 1 && pass.point().startsWith("cu"))
        .map(pass -> Fault.error(1, pass.point(), pass.nth(), CudaError.ILLEGAL_ADDRESS))
        .forEach(
            fault ->
                assertThat(scenario.run(fault.toString()).breaches()).as("%s", fault).isEmpty());
  }

  @ParameterizedTest
  @CsvSource({"false, 1000", "true, 25000"})
  void pollingDeviceMemoryForADeadPeerIsAHangAtThatLine(boolean worksInBetween, int mostCalls) {
    RankCode code =
        rank ->
            inContext(
                rank,
                memory -> {
                  long flag = memory.allocate(8);
                  memory.fill(flag, 0, 1);
                  int[] seen = new int[1];
                  while (seen[0] == 0) {
                    memory.read(flag, MemorySegment.ofArray(seen));
                    if (worksInBetween) {
                      memory.fill(flag + 4, 0, 1);
                    }
                  }
                });
    Run run = Scenario.of(code).run("1:own.cuMemAlloc=kill");
    assertThat(run.breaches())
        .singleElement()
        .asString()
        .contains("hang", "which it polls", "OwnCodeTest.lambda$polling");
    assertThat(run.traceEvents()).hasSizeLessThan(mostCalls);
  }

  @Test
  void aLongLoopThatReadsSomethingNewEachTimeIsNoHang() {
    RankCode code =
        rank ->
            inContext(
                rank,
                memory -> {
                  long loss = memory.allocate(4);
                  for (int step = 0; step < 15_000; step++) {
                    memory.fill(loss, step, 1);
                    memory.read(loss, MemorySegment.ofArray(new int[1]));
                  }
                  memory.free(loss);
                });
    assertThatRun(Scenario.of(code).ranks(1).run()).succeeded().keptEveryPromise();
  }

  @Test
  void runningOutOfHeapIsSaidPlainly() throws Exception {
    Process jvm =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx96m",
                "-cp",
                System.getProperty("java.class.path"),
                getClass().getName())
            .redirectErrorStream(true)
            .start();
    try {
      assertThat(jvm.waitFor(Duration.ofMinutes(1))).isTrue();
    } finally {
      jvm.toHandle().destroyForcibly();
    }
    assertThat(new String(jvm.getInputStream().readAllBytes(), StandardCharsets.UTF_8))
        .contains("The simulation ran out of Java heap (", "-Xmx")
        .doesNotContain("leak");
  }

  /** Loads more weights than the heap of {@link #runningOutOfHeapIsSaidPlainly} holds. */
  public static void main(String[] arguments) {
    RankCode code =
        rank ->
            inContext(
                rank,
                memory -> {
                  long weights = memory.allocate(1L << 30);
                  MemorySegment ones = MemorySegment.ofArray(new byte[1 << 16]).fill((byte) 1);
                  for (long offset = 0; offset < 1L << 30; offset += 1 << 16) {
                    memory.write(weights + offset, ones);
                  }
                  memory.free(weights);
                });
    Sweep.of(Scenario.of(code)).run().requireClean();
  }
}
