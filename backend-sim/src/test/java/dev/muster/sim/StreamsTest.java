package dev.muster.sim;

import static dev.muster.sim.Runs.MILLISECOND;
import static dev.muster.sim.Runs.SECOND;
import static dev.muster.sim.Runs.TWO_GPUS;
import static dev.muster.sim.Runs.check;
import static dev.muster.sim.Runs.fails;
import static dev.muster.sim.Runs.pinnedPage;
import static dev.muster.sim.Runs.readInt;
import static dev.muster.sim.Runs.run;
import static dev.muster.sim.Runs.start;
import static dev.muster.sim.Runs.use;
import static dev.muster.sim.Runs.violations;
import static dev.muster.sim.Runs.zeroed;
import static dev.muster.sim.Violation.Kind.FREED_MEMORY;
import static dev.muster.sim.Violation.Kind.MISALIGNED;
import static dev.muster.sim.Violation.Kind.NO_ACCESS;
import static dev.muster.sim.Violation.Kind.OUT_OF_BOUNDS;
import static dev.muster.sim.Violation.Kind.UNDEFINED_USE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.CudaError;
import dev.muster.platform.Platform;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import dev.muster.platform.Streams;
import dev.muster.sim.Runs.Program;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StreamsTest {
  private static final String PTX = ".version 7.0 .visible .entry twice(.param .u64 p) {}";

  @Test
  void standInsRunInStreamOrder() {
    KernelStandIn twice =
        launch -> launch.setFloat(launch.argument(0), 2 * launch.getFloat(launch.argument(0)));
    for (int seed = 0; seed < 20; seed++) {
      check(
          Simulation.on(TWO_GPUS).seed(seed).kernel("twice", twice).build(),
          p -> {
            use(p, 0);
            long function = p.kernels().function(p.kernels().load(PTX), "twice");
            long stream = p.streams().create(true);
            long value = p.deviceMemory().allocate(4);
            p.deviceMemory().write(value, MemorySegment.ofArray(new float[] {3}));
            p.kernels().launch(function, 1, 1, stream, value);
            p.kernels().launch(function, 1, 1, Streams.DEFAULT, value);
            p.kernels().launch(function, 1, 1, stream, value);
            p.streams().destroy(stream);
            assertThat(Float.intBitsToFloat(readInt(p, value))).isEqualTo(24);
          });
    }
  }

  @Test
  void aStandInThatThrowsFailsItsContext() {
    Simulation simulation =
        Simulation.on(TWO_GPUS).kernel("twice", launch -> launch.argument(3)).build();
    start(
        simulation,
        p -> {
          use(p, 0);
          p.kernels().launch(p.kernels().function(p.kernels().load(PTX), "twice"), 1, 1, 0, 0);
          fails(CudaError.LAUNCH_FAILED, () -> p.streams().synchronize(0));
        });
    assertThat(simulation.run().uncaught()).singleElement().asString().contains("kernel twice");
  }

  @Test
  void onlyBlockingStreamsWaitForTheDefaultStreamUnlessTheyShareItsQueue() {
    Program program =
        p -> {
          use(p, 0);
          long page = pinnedPage(p);
          long blocking = p.streams().create(true);
          long free = p.streams().create(false);
          p.words().store(page + 8, 1L << 32);
          p.streams().waitUntilNonZero(Streams.DEFAULT, List.of(page + 8, page));
          p.streams().waitUntilNonZero(blocking, List.of(page + 8));
          p.streams().waitUntilNonZero(free, List.of(page + 8));
          p.streams().synchronize(free);
          p.tasks().sleep(SECOND);
          assertThat(p.streams().isIdle(blocking)).isFalse();
          p.words().store(page, 1);
          p.streams().synchronize(blocking);
        };
    long held =
        IntStream.range(0, 40)
            .filter(
                seed -> run(Simulation.on(TWO_GPUS).seed(seed).build(), program).hang().isPresent())
            .count();
    assertThat(held).isBetween(1L, 20L);
  }

  @ParameterizedTest
  @CsvSource({"1, 0, false", "2, 0, true", "2, 1, false", "'', 6, true", "'', 7, false"})
  void aBlockedHeadHoldsUpItsHardwareQueue(String queues, int streamsBetween, boolean ends) {
    check(
        TWO_GPUS.withEveryProcess(
            setup -> setup.withVariable("CUDA_DEVICE_MAX_CONNECTIONS", queues)),
        p -> {
          use(p, 0);
          var first = new Lists(p);
          IntStream.range(0, streamsBetween).forEach(_ -> p.streams().create(false));
          var second = new Lists(p);
          second.port = first.port;
          first.launch(1, Lists.RECEIVE);
          first.launch(1);
          second.launch(1, Lists.SEND);
          assertThat(first.ends()).isEqualTo(ends);
        });
  }

  @ParameterizedTest
  @CsvSource({"15, true", "16, false"})
  void spinningGridsMustFitTogether(int lastBlocks, boolean hasRoom) {
    check(
        p -> {
          use(p, 0);
          // The GPU has room for 80 blocks.
          List<Lists> spinning = List.of(new Lists(p), new Lists(p), new Lists(p));
          var last = new Lists(p);
          spinning.forEach(
              each -> each.launch(each == spinning.getLast() ? lastBlocks : 32, Lists.RECEIVE));
          p.tasks().sleep(10 * MILLISECOND);
          last.launch(1, Lists.SEND);
          assertThat(last.ends()).isEqualTo(hasRoom);
          spinning.forEach(each -> each.setStatus(StepList.ABORT));
          assertThat(last.ends()).isTrue();
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"cuMemFree", "cuMemHostUnregister", "cuModuleLoadData"})
  void someCallsWaitForASpinningKernel(String call) {
    Report report =
        run(
            TWO_GPUS,
            p -> {
              use(p, 0);
              var lists = new Lists(p);
              lists.launch(1, Lists.RECEIVE);
              switch (call) {
                case "cuMemFree" -> p.deviceMemory().free(p.deviceMemory().allocate(1));
                case "cuMemHostUnregister" -> p.deviceMemory().unregisterHost(pinnedPage(p));
                default -> p.kernels().load(PTX);
              }
            });
    assertThat(report.hang().orElseThrow().toString())
        .contains("waits for a step list", call, "waits for a message from rank 0");
  }

  @Test
  void aReductionAddsInOrderAcrossPages() {
    int count = 10_001;
    check(
        p -> {
          use(p, 0);
          var lists = new Lists(p);
          float[][] inputs = new float[3][count];
          float[] expected = new float[count];
          var random = new Random(1);
          var sources = new ArrayList<Long>();
          for (float[] input : inputs) {
            for (int i = 0; i < count; i++) {
              input[i] = random.nextFloat(-1e6f, 1e6f);
              expected[i] += input[i];
            }
            sources.add(p.deviceMemory().allocate(4L * count + 12) + 12);
            p.deviceMemory().write(sources.getLast(), MemorySegment.ofArray(input));
          }
          long copy = zeroed(p, 4L * count);
          lists.run(
              Lists.sum(sources.get(1), sources, count),
              Lists.copy(copy, sources.get(1), 4L * count));
          float[] result = new float[count];
          p.deviceMemory().read(copy, MemorySegment.ofArray(result));
          assertThat(result).isEqualTo(expected);
        });
  }

  @Test
  void blocksRunInAnyOrderAndRace() {
    var outcomes = new TreeSet<Long>();
    for (int seed = 0; seed < 20; seed++) {
      Report report =
          Runs.run(
              Simulation.on(TWO_GPUS).seed(seed).build(),
              p -> {
                use(p, 0);
                var lists = new Lists(p);
                long a = lists.word + 8;
                p.words().store(a, 5);
                // Block 1 reads what block 0 writes.
                lists.launch(2, 2, Lists.copy(a + 8, a, 16));
                p.streams().synchronize(lists.stream);
                outcomes.add(p.words().load(a + 16));
              });
      assertThat(report.violations())
          .extracting(Violation::kind)
          .containsExactly(Violation.Kind.DATA_RACE);
    }
    assertThat(outcomes).containsExactly(0L, 5L);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aListHoldsItsStreamUntilItIsAbortedAndThenLaterListsAreSkipped(boolean byMismatch) {
    check(
        p -> {
          use(p, 0);
          var lists = new Lists(p);
          p.words().store(lists.word, 1);
          Step copy = Lists.copy(lists.word + 8, lists.word, 8);
          if (byMismatch) {
            lists.launch(1, Lists.SEND);
            lists.signature = 7;
          }
          lists.launch(1, Lists.RECEIVE, copy);
          lists.launch(1, copy);
          assertThat(lists.ends()).isFalse();
          assertThat(p.words().load(lists.control + StepList.MISMATCH))
              .isEqualTo(byMismatch ? 1 : 0);
          lists.setStatus(StepList.ABORT);
          assertThat(lists.ends()).isTrue();
          assertThat(p.words().load(lists.word + 8)).isZero();
        });
  }

  @Test
  void aListThatIsToldToFailEndsItsContext() {
    run(
        TWO_GPUS,
        p -> {
          use(p, 0);
          var lists = new Lists(p);
          lists.setStatus(StepList.FAIL);
          fails(CudaError.ASSERT, () -> lists.run(Lists.RECEIVE));
          fails(CudaError.ASSERT, () -> p.deviceMemory().allocate(1));
        });
  }

  private static List<Violation.Kind> copyFrom(Function<Platform, Long> source) {
    return violations(
        p -> {
          use(p, 0);
          var lists = new Lists(p);
          var copy = Lists.copy(lists.word, source.apply(p), 8);
          assertThatThrownBy(() -> lists.run(copy)).hasMessageContaining("_ADDRESS");
          assertThatThrownBy(() -> p.deviceMemory().allocate(1)).hasMessageContaining("_ADDRESS");
        });
  }

  @Test
  void aBadAccessIsReportedAndFailsTheContext() {
    assertThat(copyFrom(p -> p.deviceMemory().allocate(4))).containsExactly(OUT_OF_BOUNDS);
    Program misaligned =
        p -> {
          use(p, 0);
          var lists = new Lists(p);
          List<Long> place = List.of(lists.word + 2);
          var reduce = Lists.sum(place.getFirst(), place, 1);
          fails(CudaError.MISALIGNED_ADDRESS, () -> lists.run(reduce));
        };
    assertThat(violations(misaligned)).containsExactly(MISALIGNED);
    assertThat(copyFrom(p -> p.memory().mapAnonymous(8))).containsExactly(NO_ACCESS);
    assertThat(
            copyFrom(
                p -> {
                  long memory = p.deviceMemory().allocate(8);
                  p.deviceMemory().free(memory);
                  return memory;
                }))
        .containsExactly(FREED_MEMORY);
    assertThat(
            copyFrom(
                p -> {
                  use(p, 1);
                  long memory = p.deviceMemory().allocate(8);
                  use(p, 0);
                  return memory;
                }))
        .containsExactly(NO_ACCESS);
  }

  @Test
  void listsThatBreakTheirContractAreReported() {
    Program program =
        p -> {
          use(p, 0);
          var lists = new Lists(p);
          fails(CudaError.INVALID_VALUE, () -> lists.launch(StepList.MAX_BLOCKS + 1, Lists.SEND));
          p.deviceMemory().fill(lists.scratch + StepList.BLOCK_SCRATCH_BYTES, 3, 1);
          p.streams().synchronize(Streams.DEFAULT);
          lists.run(Lists.SEND);
        };
    assertThat(violations(program)).containsExactly(UNDEFINED_USE, UNDEFINED_USE);
  }
}
