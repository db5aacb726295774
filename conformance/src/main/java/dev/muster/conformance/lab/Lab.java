package dev.muster.conformance.lab;

import dev.muster.harness.Run;
import java.util.List;
import java.util.Optional;

/** Runs jobs on one backend, and audits what they leave. Not thread-safe. */
public interface Lab extends AutoCloseable {
  /** What it runs on. */
  Equipment equipment();

  /** Why it cannot meet a need, if it cannot. */
  Optional<String> lacks(Need need);

  /** The machines that jobs may be on, simplest first. */
  List<Site> sites();

  /** The most ranks in a generated job. */
  int maxRanks();

  /** Whether a job is cheap, and always goes the same way. */
  boolean isSimulated();

  /** Runs a job, and returns even if it hangs. Nothing is judged yet. */
  <T> JobResult<T> play(Job job, Question<T> question);

  /** Runs a job. Nothing is judged yet. */
  default Run run(Job job, Script script) {
    return play(
            job,
            rank -> {
              script.run(rank);
              return true;
            })
        .run();
  }

  /** Runs a job in which every rank must answer and every promise be kept. */
  default <T> JobResult<T> ask(Job job, Question<T> question) {
    JobResult<T> played = play(job, question);
    var _ = requireSuccess(played.run());
    return played;
  }

  /** Runs a job in which every rank must finish and every promise be kept. */
  default Run pass(Job job, Script script) {
    return requireSuccess(run(job, script));
  }

  @Override
  void close();

  private static Run requireSuccess(Run run) {
    if (!run.succeeded() || !run.breaches().isEmpty()) {
      throw new AssertionError(run.toString());
    }
    return run;
  }
}
