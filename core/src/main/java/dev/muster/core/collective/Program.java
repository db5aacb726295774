package dev.muster.core.collective;

import dev.muster.core.link.Links;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An algorithm as pages of actions, which are kept so that the next such call has nothing to build.
 *
 * <p>A graph can be replayed in any phase. So a captured operation opens and closes with barriers
 * in two phases of their own, and leaves the ordinary ones as it found them.
 */
final class Program {
  /** Which ranks take part. */
  enum Party {
    ALL,
    PAIRS,
    ALONE
  }

  /** Some rounds, and the phase in which they end. */
  record Page(List<Action> actions, int phase) {}

  /** Rounds in one page can share a launch. */
  private static final int ROUNDS_PER_PAGE = 4;

  /** Longer programs, of gigabytes with the usual link buffer, are built anew as they run. */
  private static final int MAX_KEPT_PAGES = 1024;

  private static final int OPENING_PHASE = 2;
  private static final int CLOSING_PHASE = 3;

  final Party party;
  final int signature;

  /** The other ranks, where they take part in pairs. */
  final int[] partners;

  private final Algorithm algorithm;
  private final long rounds;

  /** By mode and starting phase, and then by number. */
  private final @Nullable Page[] @Nullable [] kept = new Page[2 * Mode.values().length][];

  Program(Algorithm algorithm, int signature) {
    this.algorithm = algorithm;
    this.signature = signature;
    this.rounds = algorithm.rounds();
    this.partners = algorithm instanceof Pairwise pairs ? pairs.peers() : new int[0];
    this.party =
        algorithm instanceof Pairwise
            ? Party.PAIRS
            : algorithm instanceof Local ? Party.ALONE : Party.ALL;
  }

  long pages() {
    return Math.ceilDiv(rounds, ROUNDS_PER_PAGE);
  }

  int keptPages() {
    return pages() <= MAX_KEPT_PAGES ? (int) pages() : 0;
  }

  Page page(long number, int phase, Mode mode, Engine engine, Links links) {
    if (keptPages() == 0) {
      return build(number, phase, mode, engine, links);
    }
    int variant = (mode.captured ? 4 : 0) + (mode.spins ? 2 : 0) + phase;
    @Nullable Page[] pages = kept[variant];
    if (pages == null) {
      pages = new Page[keptPages()];
      kept[variant] = pages;
    }
    Page page = pages[(int) number];
    if (page == null) {
      page = build(number, phase, mode, engine, links);
      pages[(int) number] = page;
    }
    return page;
  }

  private Page build(long number, int phase, Mode mode, Engine engine, Links links) {
    Script script = new Script(links, engine.barriers(mode), signature, phase);
    if (mode.captured && algorithm instanceof Direct) {
      // It opens and closes with barriers anyway.
      script.phase(OPENING_PHASE);
      algorithm.write(0, script);
    } else {
      if (mode.captured && number == 0) {
        fence(script, OPENING_PHASE);
      }
      long end = Math.min(rounds, (number + 1) * ROUNDS_PER_PAGE);
      for (long round = number * ROUNDS_PER_PAGE; round < end; round++) {
        algorithm.write(round, script);
      }
      if (mode.captured && end == rounds) {
        fence(script, CLOSING_PHASE);
      }
    }
    return new Page(engine.compile(script.steps(), mode, party), script.phase() % 2);
  }

  private void fence(Script script, int phase) {
    int before = script.phase();
    script.phase(phase);
    algorithm.fence(script);
    script.phase(before);
  }
}
