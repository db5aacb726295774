package dev.muster.sim;

import static dev.muster.sim.Runs.SECOND;
import static dev.muster.sim.Runs.TWO_GPUS;
import static dev.muster.sim.Runs.fails;
import static dev.muster.sim.Runs.readInt;
import static dev.muster.sim.Runs.run;
import static dev.muster.sim.Runs.use;
import static dev.muster.sim.Runs.zeroed;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.CudaError;
import dev.muster.platform.Platform;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** No program here looks at a value: each race is found by order alone, whatever the seed. */
class RacesTest {
  private static final String PTX =
      ".version 7.0 .entry declared(.param .u64 in, .param .u64 out) {}"
          + " .entry half(.param .u64 in, .param .u64 out) {}";
  private static final int BYTES = 256;
  private static final int SEEDS = 40;

  /** Two streams, two buffers and pinned memory on one GPU. */
  record Bench(Platform p, long module, long one, long two, long a, long b, long pinned) {
    static Bench on(Platform p) {
      use(p, 0);
      return new Bench(
          p,
          p.kernels().load(PTX),
          p.streams().create(false),
          p.streams().create(false),
          zeroed(p, BYTES),
          zeroed(p, BYTES),
          p.deviceMemory().allocateHost(BYTES));
    }

    void launch(String kernel, long stream, long in, long out) {
      p.kernels().launch(p.kernels().function(module, kernel), 1, 1, stream, in, out);
    }

    void order(long first, long second) {
      long event = p.events().create(false);
      p.events().record(event, first);
      p.streams().waitEvent(second, event);
    }
  }

  /** A program with a gap in it, which a synchronisation may fill. */
  enum Bug {
    TWO_STREAMS_WRITE_ONE_BUFFER(
        (x, mended) -> {
          x.launch("declared", x.one, x.a, x.b);
          if (mended) {
            x.order(x.one, x.two);
          }
          x.launch("half", x.two, x.a, x.b);
        }),
    AN_UPLOAD_AND_THEN_A_LAUNCH(
        (x, mended) -> {
          x.p.deviceMemory().write(x.a, MemorySegment.ofArray(new int[1]));
          if (mended) {
            x.p.streams().synchronize(Streams.DEFAULT);
          }
          x.launch("declared", x.one, x.a, x.b);
        }),
    A_LAUNCH_AND_THEN_A_DOWNLOAD(
        (x, mended) -> {
          x.launch("half", x.one, x.a, x.b);
          if (mended) {
            x.order(x.one, Streams.DEFAULT);
          }
          readInt(x.p, x.b);
        }),
    A_COPY_AND_THEN_A_READ_OF_PINNED_MEMORY(
        (x, mended) -> {
          x.p.deviceMemory().copyAsync(x.pinned, x.a, BYTES, x.one);
          while (mended && !x.p.streams().isIdle(x.one)) {
            Thread.onSpinWait();
          }
          x.p.memory().read(x.pinned, MemorySegment.ofArray(new int[1]));
        }),
    PINNED_MEMORY_IS_REUSED_DURING_ITS_COPY(
        (x, mended) -> {
          x.p.deviceMemory().copyAsync(x.a, x.pinned, BYTES, x.one);
          if (mended) {
            x.p.streams().synchronizeAll();
          }
          x.p.memory().write(x.pinned, MemorySegment.ofArray(new int[1]));
        }),
    POOL_MEMORY_IS_USED_ON_ANOTHER_STREAM(
        (x, mended) -> {
          long pooled = x.p.pools().allocate(BYTES, x.one);
          if (mended) {
            x.order(x.one, x.two);
          }
          x.launch("declared", x.two, pooled, x.b);
        }),
    TWO_BRANCHES_OF_A_GRAPH(
        (x, mended) -> {
          x.p.streams().beginCapture(x.one);
          x.order(x.one, x.two);
          x.launch("declared", x.one, x.a, x.b);
          if (mended) {
            x.order(x.one, x.two);
          }
          x.launch("declared", x.two, x.b, x.pinned);
          x.order(x.two, x.one);
          x.p.streams().replay(x.p.streams().endCapture(x.one), x.one);
        });

    @SuppressWarnings("ImmutableEnumChecker")
    final BiConsumer<Bench, Boolean> program;

    Bug(BiConsumer<Bench, Boolean> program) {
      this.program = program;
    }
  }

  private static List<Violation> violations(int seed, Consumer<Bench> program) {
    KernelStandIn half =
        launch -> {
          for (int offset = 0; offset < BYTES / 2; offset += 4) {
            launch.setInt(launch.argument(1) + offset, launch.getInt(launch.argument(0) + offset));
          }
        };
    Simulation simulation =
        Simulation.on(TWO_GPUS)
            .seed(seed)
            .kernel("declared", KernelStandIn.NOTHING.reads(0).writes(1))
            .kernel("half", half)
            .build();
    return run(
            simulation,
            p -> {
              program.accept(Bench.on(p));
              p.tasks().sleep(SECOND);
            })
        .violations();
  }

  @ParameterizedTest
  @EnumSource
  void isFoundOnEverySeedWithBothStacksAndNotOnceMended(Bug bug) {
    for (int seed = 0; seed < SEEDS; seed++) {
      assertThat(violations(seed, bench -> bug.program.accept(bench, true))).isEmpty();
      List<Violation> found = violations(seed, bench -> bug.program.accept(bench, false));
      assertThat(found).extracting(Violation::kind).containsExactly(Violation.Kind.DATA_RACE);
      assertThat(found.getFirst().stacks())
          .hasSize(2)
          .doesNotHaveDuplicates()
          .allMatch(stack -> stack.toString().contains("RacesTest$Bug"));
    }
  }

  @Test
  void streamsMayShareWhatTheyOnlyReadAndWriteApart() {
    assertThat(
            violations(
                0,
                x -> {
                  x.launch("half", x.one, x.a, x.b);
                  x.launch("half", x.two, x.a, x.b + BYTES / 2);
                }))
        .isEmpty();
  }

  @Test
  void pollingAnotherGpusFlagOrdersWhatCameBeforeIt() {
    for (int seed = 0; seed < SEEDS; seed++) {
      assertThat(
              violations(
                  seed,
                  x -> {
                    use(x.p, 1);
                    long stream = x.p.streams().create(false);
                    x.p.deviceMemory().fillAsync(x.a, 5, BYTES / 4, stream);
                    x.p.deviceMemory().fillAsync(x.b, 1, 1, stream);
                    use(x.p, 0);
                    while (readInt(x.p, x.b) == 0) {
                      Thread.onSpinWait();
                    }
                    assertThat(readInt(x.p, x.a)).isEqualTo(5);
                  }))
          .isEmpty();
    }
  }

  @Test
  void aUseAfterFreeHasTheStacksOfTheAllocationTheFreeAndTheUse() {
    List<Violation> found =
        violations(
            0,
            x -> {
              x.p.deviceMemory().free(x.a);
              x.launch("declared", x.one, x.a, x.b);
            });
    assertThat(found).extracting(Violation::kind).containsExactly(Violation.Kind.FREED_MEMORY);
    assertThat(found.getFirst().stacks())
        .extracting(
            stack ->
                stack.label()
                    + " "
                    + stack.frames().getFirst().getMethodName().replaceAll("\\$.*", ""))
        .containsExactly("allocated zeroed", "freed lambda", "used launch");
  }

  @Test
  void theSeedDecidesWhetherAnAddressComesBackButItsBufferIdNeverDoes() {
    Set<Boolean> reused = new HashSet<>();
    for (int seed = 0; seed < SEEDS; seed++) {
      violations(
          seed,
          x -> {
            long id = x.p.deviceMemory().attributes(x.a).bufferId();
            x.p.deviceMemory().free(x.a);
            long again = x.p.deviceMemory().allocate(BYTES);
            assertThat(x.p.deviceMemory().attributes(again).bufferId()).isNotEqualTo(id);
            reused.add(again == x.a);
          });
    }
    assertThat(reused).containsOnly(true, false);
  }

  @Test
  void aLaunchWithTheWrongArgumentsIsReported() {
    List<Violation> found =
        violations(
            0,
            x -> {
              long kernel = x.p.kernels().function(x.module, "declared");
              fails(CudaError.INVALID_VALUE, () -> x.p.kernels().launch(kernel, 1, 1, x.one, x.a));
              x.p.kernels().launch(kernel, 1, 1, x.one, x.a, x.b, 3);
            });
    assertThat(found)
        .extracting(Violation::message)
        .satisfiesExactly(
            few -> assertThat(few).endsWith("gave 1 arguments to kernel declared, which takes 2"),
            many -> assertThat(many).contains("gave 3 arguments"));
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 100_000})
  void aLoopThatPollsDeviceMemoryForEverIsAHangInFewCalls(long sleepNanos) {
    Report report =
        run(
            TWO_GPUS,
            p -> {
              use(p, 0);
              long flag = zeroed(p, 4);
              while (readInt(p, flag) == 0) {
                p.tasks().sleep(sleepNanos);
              }
            });
    assertThat(report.hang().orElseThrow().toString())
        .contains("TIME_LIMIT", "which it polls", "RacesTest");
    assertThat(report.calls()).isLessThan(200_000);
  }
}
