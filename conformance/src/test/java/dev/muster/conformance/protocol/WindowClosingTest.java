package dev.muster.conformance.protocol;

import static dev.muster.Result.INVALID_USAGE;
import static dev.muster.conformance.protocol.Checks.held;
import static dev.muster.conformance.protocol.Checks.ranks;
import static dev.muster.conformance.protocol.Checks.refused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Communicator;
import dev.muster.SharedObject;
import dev.muster.Window;
import dev.muster.platform.Resource;
import dev.muster.platform.Tasks;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Proxy;
import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Windows that are closed from elsewhere: by another thread, or with what they belong to. */
class WindowClosingTest {
  private final SimulatedJob job = new SimulatedJob("dgx-a100", 0);

  @ParameterizedTest
  @ValueSource(strings = {"signal", "awaitSignal", "put", "staging", "acquire", "release"})
  void aCallThatACloseOvertakesIsRefusedAndTouchesNothing(String call) {
    Meddler meddler = new Meddler(job);
    Runnable[] beforeNextLock = {() -> {}};
    meddler.replace(
        0,
        "tasks.newMonitor",
        (original, given) -> interposed((Tasks.Monitor) original.call(given), beforeNextLock));
    ranks(
            job,
            "0",
            (comm, _) -> {
              Window window = comm.node().createWindow(64);
              SharedObject.Semaphores lock = comm.node().sharedSemaphores("lock", 32);
              lock.open();
              Thread user = Thread.currentThread();
              // The first lock that a call takes is the one that claims the communicator.
              beforeNextLock[0] =
                  () -> {
                    if (Thread.currentThread().equals(user)) {
                      beforeNextLock[0] = () -> {};
                      window.close();
                      lock.close();
                    }
                  };
              refused(
                  INVALID_USAGE,
                  () -> {
                    switch (call) {
                      case "signal" -> window.signal(0);
                      case "awaitSignal" -> window.awaitSignal(0);
                      case "put" -> window.put(0, 0, 32, 8);
                      case "staging" -> window.staging();
                      case "acquire" -> lock.acquire(0);
                      default -> lock.release(0);
                    }
                  });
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
  void aWindowGoesWithItsCommunicatorThoughAPartUsesTheLinks() {
    ranks(
            job,
            "-1 -1",
            (comm, _) -> {
              try (Communicator part = comm.split(0, 0)) {
                long before = held(job, comm.rank(), Resource.MAPPING);
                Window window = comm.node().createWindow(64);
                MemorySegment segment = window.segment(0).orElseThrow();
                comm.close();
                assertThat(segment.scope().isAlive()).isFalse();
                assertThat(held(job, comm.rank(), Resource.MAPPING)).isEqualTo(before);
                part.barrier();
              }
            })
        .succeed();
  }

  private static Tasks.Monitor interposed(Tasks.Monitor monitor, Runnable[] beforeLock) {
    return (Tasks.Monitor)
        Proxy.newProxyInstance(
            Tasks.class.getClassLoader(),
            new Class<?>[] {Tasks.Monitor.class},
            (_, method, given) -> {
              if (method.getName().equals("lock")) {
                beforeLock[0].run();
              }
              return Meddler.invoke(method, monitor, given);
            });
  }
}
