package dev.muster.conformance.protocol;

import static dev.muster.Result.INVALID_USAGE;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.held;
import static dev.muster.conformance.protocol.Checks.later;
import static dev.muster.conformance.protocol.Checks.ranks;
import static dev.muster.conformance.protocol.Checks.refused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.Window;
import dev.muster.platform.Resource;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Windows that are closed from elsewhere: by another thread, or with what they belong to. */
class WindowClosingTest {
  private final SimulatedJob job = new SimulatedJob("dgx-a100", 0);

  /** The simulator would report a call that went on in memory that is unmapped. */
  @ParameterizedTest
  @CsvSource({
    "signal, words.load",
    "awaitSignal, words.load",
    "put, kernels.launchSteps",
    "staging, memory.mapAnonymous"
  })
  void aCallThatACloseOvertakesKeepsItsMemoryAndTheNextIsRefused(String name, String closedAt) {
    Meddler meddler = new Meddler(job);
    ranks(
            job,
            "0",
            (comm, platform) -> {
              Window window = comm.node().createWindow(64);
              window.signal(0);
              Runnable call =
                  switch (name) {
                    case "signal" -> () -> window.signal(0);
                    case "awaitSignal" -> () -> window.awaitSignal(0);
                    case "put" -> () -> window.put(0, 0, 32, 8);
                    default -> window::staging;
                  };
              Thread user = Thread.currentThread();
              meddler.replace(
                  0,
                  closedAt,
                  (original, given) -> {
                    if (Thread.currentThread().equals(user)) {
                      meddler.restore(0, closedAt);
                      later(platform, 0, window::close);
                      platform.tasks().sleep(100 * MILLI);
                    }
                    return original.call(given);
                  });
              call.run();
              refused(INVALID_USAGE, call::run, "the window is closed");
              comm.barrier();
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"-1 -1", "0 1"})
  void viewsThatCloseWithTheirWindowsDoNotPileUp(String devices) {
    ranks(
            job,
            devices,
            (comm, _) -> {
              try (Communicator part = comm.split(0, 0)) {
                Set<Long> counts = new HashSet<>();
                for (int round = 0; round < 4; round++) {
                  try (Window window = comm.node().createWindow(64)) {
                    part.node().view(window, 0).staging();
                    counts.add(held(job, comm.rank(), Resource.MAPPING));
                  }
                  comm.barrier();
                }
                assertThat(counts).hasSize(1);
              }
            })
        .succeed();
  }

  @Test
  void aWindowGoesWithItsCommunicatorThoughAPartLivesOn() {
    ranks(
            job,
            "-1 -1",
            (comm, platform) -> {
              long ofOne = held(job, comm.rank(), Resource.MAPPING);
              try (Communicator part = comm.split(0, 0)) {
                Window window = comm.node().createWindow(64);
                MemorySegment segment = window.segment(0).orElseThrow();
                comm.close();
                assertThat(segment.scope().isAlive()).isFalse();
                platform.tasks().sleep(100 * MILLI);
                assertThat(held(job, comm.rank(), Resource.MAPPING)).isEqualTo(ofOne);
                part.barrier();
              }
            })
        .succeed();
  }
}
