package dev.muster.core.rank;

import dev.muster.Failure;
import dev.muster.core.control.Job;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Passes failures between a job that is joining and one that is up, until it is closed. */
final class Tie implements AutoCloseable {
  private final List<Job> jobs = new ArrayList<>();

  /** The reaction may run twice, and runs at once if the job has failed already. */
  void onFailure(Job job, Consumer<Failure> reaction) {
    jobs.add(job);
    job.whenFailed(() -> reaction.accept(job.origin().orElseThrow()));
  }

  @Override
  public void close() {
    jobs.forEach(job -> job.whenFailed(() -> {}));
  }
}
