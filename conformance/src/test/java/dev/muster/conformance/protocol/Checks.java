package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.muster.DebugLevel;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.Platform;
import dev.muster.platform.Resource;
import dev.muster.platform.Tasks;
import dev.muster.sim.Report;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** What tests of simulated jobs ask again and again. */
final class Checks {
  static final long MILLI = 1_000_000;
  static final long SECOND = 1_000_000_000;

  private Checks() {}

  /** The call throws this code, with all of these words. */
  static MusterException refused(Result code, ThrowingCallable call, String... words) {
    MusterException e = catchThrowableOfType(MusterException.class, call);
    assertThat(e).as("the refusal").isNotNull();
    assertThat(e.getMessage()).startsWith(code.name());
    Stream.of(words).forEach(word -> assertThat(e.getMessage()).contains(word));
    return e;
  }

  /** How many of these a process holds now. */
  static long held(SimulatedJob job, int process, Resource resource) {
    return job.simulation.processes().get(process).held().stream()
        .filter(held -> held.resource() == resource)
        .count();
  }

  /** The messages that were logged, a line each. */
  static String log(Report report) {
    return report.log().stream().map(Report.LogLine::message).collect(Collectors.joining("\n"));
  }

  /** The message with which a thread of the job failed. */
  static String said(SimulatedJob job, int thread) {
    assertThat(job.endings.get(thread).thrown()).as("the failure of thread " + thread).isNotNull();
    return job.endings.get(thread).thrown().getMessage();
  }

  /** A process for each of these devices, with small buffers. A negative device is the CPU. */
  static SimulatedJob ranks(SimulatedJob job, String devices, SimulatedJob.RankScript script) {
    return job.ranks(
        numbers(devices), 1, OPTIONS.bufferSize(4096).debug(DebugLevel.INFO), Map.of(), script);
  }

  /** Runs something on another thread of the process, after a while. */
  static Tasks.Task later(Platform platform, long nanos, Runnable action) {
    return platform
        .tasks()
        .start(
            "later",
            () -> {
              Interrupts.sleep(platform.tasks(), nanos);
              action.run();
            });
  }
}
