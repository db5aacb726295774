package dev.muster.conformance.lab;

import dev.muster.Options;
import dev.muster.harness.RankCode;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.probe.Detail;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * What the processes of a job are told, alike in every lab.
 *
 * @param directory where ranks meet, or an empty string
 * @param rooted whether they meet at {@link #ROOT}
 */
public record Order<T>(
    List<Seat> seats,
    Route route,
    Duration timeout,
    String directory,
    boolean rooted,
    List<String> faults,
    boolean recorded,
    Question<T> question)
    implements Serializable {

  /** Where a job across hosts meets: at the first, simulated or real. */
  public static final String ROOT = "10.0.0.1:29400";

  /** The order for a job. */
  public static <T> Order<T> of(Job job, String directory, Question<T> question) {
    return new Order<>(
        job.seats(),
        job.route(),
        job.timeout(),
        directory,
        job.is(Job.Trait.ACROSS_HOSTS),
        job.faults(),
        job.is(Job.Trait.RECORDED),
        question);
  }

  /** A rank's options. */
  public Options optionsOf(int rank) {
    int device = seats.get(rank).device();
    Options options = route.applyTo(Options.defaults().timeout(timeout));
    options = device == Seat.CPU ? options.cpu(true) : options.device(device);
    options = rooted ? options.root(ROOT) : options;
    return directory.isEmpty() ? options : options.socketDirectory(directory);
  }

  /** The code of every rank, which puts its answer into {@code answers}. */
  public RankCode code(Map<Integer, T> answers) {
    return rank -> {
      rank.sleep(Duration.ofMillis(seats.get(rank.index()).arrivalMillis()));
      answers.put(rank.index(), question.ask(rank));
    };
  }

  /** The faults, and what to record. */
  public Trial trial() {
    return trial(0, faults, recorded);
  }

  static Trial trial(long seed, List<String> faults, boolean recorded) {
    return new Trial(
        seed, faults.stream().map(Fault::parse).toList(), recorded ? Detail.CALLS : Detail.LEDGER);
  }
}
