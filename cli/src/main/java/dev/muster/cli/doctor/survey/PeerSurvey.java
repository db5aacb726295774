package dev.muster.cli.doctor.survey;

import dev.muster.platform.CudaError;
import dev.muster.platform.Driver;
import dev.muster.platform.PlatformException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Peer access as the driver claims it and as communicators found it.
 *
 * @param pairs each pair of devices, once
 */
public record PeerSurvey(List<PeerSurvey.Pair> pairs) {
  /** What was found of a pair. */
  public enum Finding {
    /** Data went over the link. */
    PROVED,
    /** The driver claims no peer access. */
    NOT_CLAIMED,
    /** It is claimed, but no job ran that could show it. */
    UNTRIED,
    /** It is claimed, but other jobs hold all of a GPU's peer slots. */
    NO_SLOT,
    /** It is claimed, but cannot be enabled. */
    ENABLE_FAILS,
    /** It is claimed and enabled, but the test pattern did not arrive. */
    WRITES_DROPPED
  }

  /** Two ordinals, the lower first. */
  public record Pair(int a, int b, Finding finding) {}

  static PeerSurvey of(
      Driver driver,
      Contexts contexts,
      int devices,
      Optional<TrialJob> all,
      Function<List<Integer>, TrialJob> alone) {
    List<Pair> pairs = new ArrayList<>();
    for (int a = 0; a < devices; a++) {
      for (int b = a + 1; b < devices; b++) {
        Finding finding = Finding.UNTRIED;
        if (!claims(driver, a, b) || !claims(driver, b, a)) {
          finding = Finding.NOT_CLAIMED;
        } else if (all.isPresent() && all.get().proves(a, b)) {
          finding = Finding.PROVED;
        } else if (all.isPresent()
            && all.get().failure().isEmpty()
            && !arePartsOfOneGpu(driver, a, b)
            && all.get().devices().containsAll(List.of(a, b))) {
          finding = tryAlone(driver, contexts, a, b, alone);
        }
        pairs.add(new Pair(a, b, finding));
      }
    }
    return new PeerSurvey(pairs);
  }

  private static boolean claims(Driver driver, int device, int peer) {
    return Attempt.value(() -> driver.canAccessPeer(device, peer)).orElse(false);
  }

  /** Muster links those through the host, so a job proves nothing about them. */
  private static boolean arePartsOfOneGpu(Driver driver, int a, int b) {
    return Attempt.value(() -> driver.busId(a).equals(driver.busId(b))).orElse(false);
  }

  /** In the large job the pair may only have run out of peer slots. */
  private static Finding tryAlone(
      Driver driver, Contexts contexts, int a, int b, Function<List<Integer>, TrialJob> alone) {
    TrialJob job = alone.apply(List.of(a, b));
    if (job.failure().isPresent() || job.proves(a, b)) {
      return job.failure().isPresent() ? Finding.UNTRIED : Finding.PROVED;
    }
    return enable(driver, contexts, a, b)
        .or(() -> enable(driver, contexts, b, a))
        .map(e -> e.is(CudaError.TOO_MANY_PEERS) ? Finding.NO_SLOT : Finding.ENABLE_FAILS)
        .orElse(Finding.WRITES_DROPPED);
  }

  private static Optional<PlatformException> enable(
      Driver driver, Contexts contexts, int device, int peer) {
    return Attempt.error(
        () ->
            contexts.run(
                device,
                () -> {
                  driver.enablePeerAccess(contexts.of(peer));
                  driver.disablePeerAccess(contexts.of(peer));
                }));
  }

  /** What was found of two different devices. */
  public Finding finding(int a, int b) {
    return pairs.stream()
        .filter(pair -> pair.a() == Math.min(a, b) && pair.b() == Math.max(a, b))
        .findFirst()
        .orElseThrow()
        .finding();
  }

  /** The pairs of which this was found. */
  public List<Pair> with(Finding finding) {
    return pairs.stream().filter(pair -> pair.finding() == finding).toList();
  }
}
