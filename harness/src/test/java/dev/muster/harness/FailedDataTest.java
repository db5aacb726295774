package dev.muster.harness;

import static dev.muster.harness.RunAssert.assertThatRun;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.ReduceOp;
import dev.muster.harness.fault.Fault;
import dev.muster.platform.Platform;
import dev.muster.platform.Streams;
import dev.muster.sim.KernelStandIn;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Code that goes on after an all-reduce in place has failed, since its peer died. */
class FailedDataTest {
  private static final int COUNT = 256;

  enum Use {
    READ,
    KERNEL,
    RETRY
  }

  @ParameterizedTest
  @EnumSource
  void usingItsOutputIsReportedUnlessThatWasWrittenAgain(Use use) {
    for (int seed = 0; seed < 5; seed++) {
      Run careless = run(seed, use, false);
      assertThat(careless.breaches())
          .as("seed %d: %s", seed, careless)
          .isNotEmpty()
          .allSatisfy(
              breach ->
                  assertThat(breach.detail())
                      .contains("FAILED_DATA", "allReduce(", "FailedDataTest.goOn"));
      Run careful = run(seed, use, true);
      assertThatRun(careful).keptEveryPromise();
      assertThat(careful.outcome(0).succeeded()).as("%s", careful).isTrue();
    }
  }

  private static Run run(long seed, Use use, boolean writesAgain) {
    RankCode code =
        rank -> {
          Platform p = rank.platform();
          p.driver().init(0);
          p.driver().setCurrentContext(p.driver().retainPrimaryContext(rank.index()));
          long sums = p.deviceMemory().allocate(8L * COUNT);
          try (Communicator comm = rank.join()) {
            if (rank.index() == 2) {
              rank.sleep(Duration.ofMillis(500));
              rank.point("dying");
            }
            comm.allReduce(sums, sums, COUNT, DataType.FLOAT32, ReduceOp.SUM, comm.stream());
            // The program cannot take this back, so it is no fault that it runs.
            p.deviceMemory().copyAsync(sums + 4L * COUNT, sums, 4L * COUNT, comm.stream());
            assertThatThrownBy(() -> comm.await(comm.stream())).isInstanceOf(MusterException.class);
            p.streams().synchronizeAll();
            if (writesAgain) {
              p.deviceMemory().fill(sums, 0, COUNT);
              p.streams().synchronizeAll();
            }
            goOn(use, p, comm, sums);
          }
          p.deviceMemory().free(sums);
          p.driver().releasePrimaryContext(rank.index());
        };
    return Scenario.of(code)
        .ranks(3)
        .kernel("step", KernelStandIn.NOTHING.reads(0))
        .run(Trial.of(seed, Fault.parseAll("2:@dying=kill")));
  }

  private static void goOn(Use use, Platform p, Communicator failed, long sums) {
    switch (use) {
      case READ -> p.deviceMemory().read(sums, MemorySegment.ofArray(new float[COUNT]));
      case KERNEL -> {
        long module = p.kernels().load(".version 7.0 .entry step(.param .u64 sums) {}");
        p.kernels().launch(p.kernels().function(module, "step"), 1, 1, Streams.DEFAULT, sums);
        p.kernels().unload(module);
      }
      case RETRY -> {
        try (Communicator rest = failed.shrink(Duration.ofSeconds(1))) {
          rest.allReduce(sums, sums, COUNT, DataType.FLOAT32, ReduceOp.SUM, rest.stream());
          rest.await(rest.stream());
        }
      }
    }
  }
}
