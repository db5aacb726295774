package dev.muster.sim;

import static dev.muster.sim.Runs.MILLISECOND;
import static dev.muster.sim.Runs.SECOND;
import static dev.muster.sim.Runs.TWO_GPUS;
import static dev.muster.sim.Runs.awaitReadable;
import static dev.muster.sim.Runs.check;
import static dev.muster.sim.Runs.pinnedPage;
import static dev.muster.sim.Runs.readInt;
import static dev.muster.sim.Runs.run;
import static dev.muster.sim.Runs.use;
import static dev.muster.sim.Runs.zeroed;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.Platform;
import dev.muster.platform.Resource;
import dev.muster.platform.Streams;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class FreeRunningTest {
  private final Simulation simulation = Simulation.on(TWO_GPUS).freeRunning(true).build();
  private final SimulatedProcess process = simulation.newProcess();
  private final Platform p = process.platform();

  @Test
  void anyThreadMayCallAndLeaksAreStillFound() throws Exception {
    long word = p.memory().mapAnonymous(8);
    Tasks.Monitor monitor = p.tasks().newMonitor();
    try (var pool = Executors.newFixedThreadPool(4)) {
      for (int i = 0; i < 400; i++) {
        pool.execute(
            () -> {
              monitor.lock();
              p.words().store(word, p.words().load(word) + 1);
              monitor.unlock();
            });
      }
    }
    assertThat(p.words().load(word)).isEqualTo(400);
    assertThat(simulation.run().leaks())
        .extracting(Held::resource)
        .containsExactly(Resource.MAPPING);
  }

  @Test
  void streamsWaitForOtherThreads() throws Exception {
    use(p, 0);
    long page = pinnedPage(p);
    long memory = zeroed(p, 4);
    p.streams().waitUntilNonZero(Streams.DEFAULT, List.of(page));
    p.deviceMemory().fill(memory, 9, 1);
    assertThat(p.streams().isIdle(Streams.DEFAULT)).isFalse();
    Thread writer = Thread.startVirtualThread(() -> p.words().store(page, 1));
    assertThat(readInt(p, memory)).isEqualTo(9);
    writer.join();
    check(simulation);
  }

  @Test
  void aKillOrAnInterruptEndsAWait() throws Exception {
    Tasks.Task interrupted =
        process.start(
            "a",
            () ->
                assertThatThrownBy(() -> p.tasks().sleep(Long.MAX_VALUE))
                    .isInstanceOf(InterruptedException.class));
    Tasks.Task killed = process.start("b", () -> awaitReadable(p, p.descriptors().createEventFd()));
    interrupted.interrupt();
    assertThat(interrupted.join(60 * SECOND)).isTrue();
    assertThat(killed.join(MILLISECOND)).isFalse();
    simulation.after(Duration.ofMillis(1), process::kill);
    assertThat(killed.join(60 * SECOND)).isTrue();
    assertThatThrownBy(() -> p.sockets().create()).isInstanceOf(ProcessKilled.class);
    simulation.run().requireClean();
  }

  @Test
  void theTimeLimitIsByTheWallClock() {
    Simulation brief =
        Simulation.on(TWO_GPUS).freeRunning(true).timeLimit(Duration.ofMillis(20)).build();
    assertThat(run(brief, q -> q.tasks().sleep(Long.MAX_VALUE)).hang())
        .map(Hang::kind)
        .hasValue(Hang.Kind.TIME_LIMIT);
  }
}
