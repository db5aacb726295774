package dev.muster.conformance;

import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.rules.Rule;
import java.time.Duration;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CancellationException;
import net.jqwik.api.Shrinkable;
import net.jqwik.api.sessions.JqwikSession;

/** Tries rules in a lab. jqwik generates their cases and shrinks them; a seed repeats both. */
public final class Suite {
  /** The most tries of one rule. */
  public static final int MAX_TRIES = 1_000_000;

  private static final int GENERATOR_SIZE = 1000;
  private static final int SIMULATED_SHRINKS = 200;

  /** A real case may take a time-out to fail. */
  private static final Duration REAL_SHRINKING_TIME = Duration.ofSeconds(10);

  private final Map<String, String> titles = Contract.titles();
  private final Lab lab;
  private final int tries;
  private final long seed;
  private final boolean shrinks;

  private record Broken(Shrinkable<Rule.Case> at, String how) {}

  /** A suite that tries each rule so often. */
  public Suite(Lab lab, int tries, long seed) {
    this(lab, tries, seed, true);
  }

  private Suite(Lab lab, int tries, long seed, boolean shrinks) {
    if (tries < 1 || tries > MAX_TRIES) {
      throw new IllegalArgumentException("Tries must be from 1 to " + MAX_TRIES + ", not " + tries);
    }
    this.lab = lab;
    this.tries = tries;
    this.seed = seed;
    this.shrinks = shrinks;
  }

  /** The same suite, for when only the verdict matters. */
  public Suite withoutShrinking() {
    return new Suite(lab, tries, seed, false);
  }

  /** Tries one rule, until it first fails. */
  public Verdict check(Rule rule) {
    long start = System.nanoTime();
    Optional<String> obstacle = rule.obstacle(lab);
    if (obstacle.isPresent()) {
      return verdict(rule, Verdict.Status.SKIPPED, 0, obstacle.get(), start);
    }
    // Each rule has a generator of its own, so that it fares the same when it is run alone.
    Random random =
        new Random(new SplittableRandom(seed).nextLong() + 7919L * rule.id().hashCode());
    int firstRow = Math.floorMod(seed, MAX_TRIES);
    JqwikSession.start();
    try {
      for (int attempt = 0; attempt < tries; attempt++) {
        Optional<Broken> broken =
            attempt(
                rule.cases().apply(lab, firstRow + attempt).generator(GENERATOR_SIZE).next(random));
        if (broken.isPresent()) {
          Broken smallest = shrinks ? shrink(broken.get()) : broken.get();
          String reason = smallest.how() + "\nThe case: " + smallest.at().value().input();
          return verdict(rule, Verdict.Status.FAILED, attempt + 1, reason, start);
        }
        JqwikSession.finishTry();
      }
    } finally {
      JqwikSession.finish();
    }
    return verdict(rule, Verdict.Status.PASSED, tries, "", start);
  }

  private Broken shrink(Broken first) {
    long end = System.nanoTime() + REAL_SHRINKING_TIME.toNanos();
    Broken smallest = first;
    Iterator<Shrinkable<Rule.Case>> smaller = first.at().shrink().iterator();
    Set<String> tried = new HashSet<>();
    while (smaller.hasNext()
        && (lab.isSimulated() ? tried.size() < SIMULATED_SHRINKS : System.nanoTime() - end < 0)) {
      Shrinkable<Rule.Case> candidate = smaller.next();
      Optional<Broken> broken =
          tried.add(candidate.value().input()) ? attempt(candidate) : Optional.empty();
      if (broken.isPresent()) {
        smallest = broken.get();
        smaller = candidate.shrink().iterator();
      }
    }
    return smallest;
  }

  private static Optional<Broken> attempt(Shrinkable<Rule.Case> candidate) {
    try {
      candidate.value().check().run();
      return Optional.empty();
    } catch (CancellationException e) {
      throw e;
    } catch (AssertionError e) {
      return Optional.of(new Broken(candidate, String.valueOf(e.getMessage())));
    } catch (RuntimeException e) {
      return Optional.of(new Broken(candidate, e.toString()));
    }
  }

  private Verdict verdict(Rule rule, Verdict.Status status, int tried, String reason, long start) {
    String title = Objects.requireNonNull(titles.get(rule.id()), rule.id() + " is not in RULES.md");
    return new Verdict(
        rule.id(), title, status, tried, reason, Duration.ofNanos(System.nanoTime() - start));
  }
}
