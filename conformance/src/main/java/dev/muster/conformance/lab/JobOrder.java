package dev.muster.conformance.lab;

import dev.muster.Options;
import dev.muster.harness.Rank;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;

/**
 * What the processes of a job are told, alike in every lab.
 *
 * @param directory where ranks meet, or an empty string
 * @param rooted whether they meet at {@link #ROOT}
 */
public record JobOrder<T>(
    List<RankSpec> specs,
    Route route,
    Duration timeout,
    String directory,
    boolean rooted,
    Question<T> question)
    implements Serializable {

  /** Where a job across hosts meets: at the first, simulated or real. */
  public static final String ROOT = "10.0.0.1:29400";

  /** The order for a job. */
  public static <T> JobOrder<T> of(Job job, String directory, Question<T> question) {
    return new JobOrder<>(
        job.specs(),
        job.route(),
        job.timeout(),
        directory,
        job.is(Job.Trait.ACROSS_HOSTS),
        question);
  }

  /** A rank's options. */
  public Options optionsOf(int rank) {
    int device = specs.get(rank).device();
    Options options = route.applyTo(Options.defaults().timeout(timeout));
    options = device == RankSpec.CPU ? options.cpu(true) : options.device(device);
    options = rooted ? options.root(ROOT) : options;
    return directory.isEmpty() ? options : options.socketDirectory(directory);
  }

  /** Runs one rank, and gives its answer. */
  public T ask(Rank rank) throws Exception {
    rank.sleep(Duration.ofMillis(specs.get(rank.index()).arrivalMillis()));
    return question.ask(rank);
  }
}
