package dev.muster.conformance.rules;

import dev.muster.conformance.lab.Device;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.conformance.lab.Route;
import dev.muster.conformance.lab.Site;
import dev.muster.conformance.lab.TwoHosts;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.RandomDistribution;

/**
 * Generates jobs: the machine, the rank count, each rank's process, device and time of arrival, the
 * route and the schedule. They shrink towards few ranks, in one process, on one GPU.
 *
 * @param leastRanks how many ranks a job has at least
 * @param leastGpus how many GPUs its machine has at least
 */
record Jobs(int leastRanks, int leastGpus) {
  static final Jobs ANY = new Jobs(1, 0);
  static final Jobs SEVERAL = new Jobs(2, 0);
  static final Jobs ON_GPUS = new Jobs(1, 1);
  static final Jobs SEVERAL_ON_GPUS = new Jobs(2, 1);

  /** Ranks 0 and 1 have different GPUs. */
  static final Jobs ACROSS_GPUS = new Jobs(2, 2);

  /** Picks one of some things, by {@link #pick}. */
  static Arbitrary<Integer> choice() {
    return upTo(9_999);
  }

  static <T> T pick(List<T> things, int choice) {
    return things.get(choice % things.size());
  }

  /** Each as likely as any other, and shrinking to 0. */
  static Arbitrary<Integer> upTo(int most) {
    return Arbitraries.integers().between(0, most).withDistribution(RandomDistribution.uniform());
  }

  /**
   * The same job with ranks whose calls only enqueue. Ranks wait in the call if they share a
   * context, or share a GPU under a driver whose streams cannot wait for a word.
   */
  static Job neverWaitingInCalls(Job job) {
    boolean old = job.site().model().filter(model -> model.driver().version() < 11070).isPresent();
    return (old ? job.on(Machine.preset("single-h100")) : job).asProcesses();
  }

  List<Need> needs() {
    return List.of(Need.GPU, Need.SECOND_GPU).subList(0, leastGpus);
  }

  Arbitrary<Job> in(Lab lab) {
    List<Site> sites =
        lab.sites().stream().filter(site -> site.gpus().size() >= leastGpus).toList();
    Arbitrary<RankSpec> spec =
        Combinators.combine(upTo(lab.maxRanks() - 1), choice(), Arbitraries.of(0, 0, 1, 5, 20))
            .as(RankSpec::new);
    Arbitrary<List<RankSpec>> specs =
        spec.list()
            .ofMinSize(leastRanks)
            .ofMaxSize(lab.maxRanks())
            .withSizeDistribution(RandomDistribution.uniform());
    return Combinators.combine(Arbitraries.of(sites), specs, Arbitraries.of(Route.class), choice())
        .as((site, drawn, route, seed) -> Job.of(site, drawn, route, seed))
        .map(job -> placed(lab instanceof TwoHosts ? job.onTwoHosts() : job));
  }

  /** Turns each spec's choice into one of the machine's devices. */
  private Job placed(Job job) {
    List<Device> gpus = job.site().gpus();
    List<Integer> choices = new ArrayList<>(job.devices());
    if (leastGpus > 1 && (choices.get(0) - choices.get(1)) % gpus.size() == 0) {
      choices.set(1, choices.get(1) + 1);
    }
    return job.onDevices(
        rank -> gpus.isEmpty() ? RankSpec.CPU : pick(gpus, choices.get(rank)).ordinal());
  }
}
