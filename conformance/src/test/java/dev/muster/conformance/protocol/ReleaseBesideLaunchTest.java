package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.later;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.core.support.Interrupts;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Two ranks of one context run all-reduces while a third communicator closes. A free between their
 * launches would wait for the first kernel, and hold up the launch that this kernel waits for.
 */
class ReleaseBesideLaunchTest {
  private static final int CALLS = 40;

  @ParameterizedTest
  @ValueSource(longs = {0, 300, 900, 1500, 2100})
  void aFreeNeitherComesBetweenTwoLaunchesNorStarves(long afterMicros) {
    SimulatedJob job = new SimulatedJob("dgx-a100", afterMicros);
    Meddler meddler = new Meddler(job);
    List<Integer> callsAtClose = new ArrayList<>();
    int[] calls = {0};
    job.ranks(
            numbers("0 0"),
            2,
            OPTIONS.bufferSize(4096),
            Map.of(),
            (comm, platform) -> {
              Buffer buffer = comm.allocate(4);
              long stream = comm.stream();
              Communicator alone = comm.split(comm.rank(), 0);
              alone.allocate(4);
              comm.barrier();
              int[] launches = {0};
              meddler.replace(
                  0,
                  "kernels.launchSteps",
                  (original, given) -> {
                    Interrupts.sleep(platform.tasks(), launches[0]++ % 2 * MILLI);
                    return original.call(given);
                  });
              Tasks.Task closer =
                  later(
                      platform,
                      1000 * afterMicros,
                      () -> {
                        alone.close();
                        callsAtClose.add(calls[0]);
                      });
              for (int call = 0; call < CALLS; call++) {
                comm.allReduce(buffer, buffer, 1, FLOAT32, SUM, stream);
                calls[0] = call;
              }
              comm.await(stream);
              assertThat(closer.join(Long.MAX_VALUE)).isTrue();
            })
        .succeed();
    assertThat(callsAtClose).hasSize(2).allMatch(done -> done < CALLS - 1);
  }

  /** A free waits for the peer's GPU too, whose kernel may be waiting for this rank's. */
  @Test
  void closingAPartNeitherHangsNorWaitsForThePeersNextKernel() {
    for (int seed = 0; seed < 200; seed++) {
      SimulatedJob job =
          new SimulatedJob("dgx-a100", seed)
              .ranks(
                  List.of(0, 1),
                  2,
                  (comm, _) -> {
                    Buffer buffer = comm.allocate(64);
                    comm.split(0, 0).close();
                    StandardJob.allReduce(comm, buffer, 0);
                  });
      assertThat(job.succeed().time()).as("seed %d", seed).isLessThan(Duration.ofSeconds(1));
    }
  }
}
