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

  /** What pages are built with. */
  record Workshop(Engine engine, Links links, Mailboxes mailboxes) {}

  /** Rounds in one page can share a launch. */
  private static final int ROUNDS_PER_PAGE = 4;

  /** Longer programs, of gigabytes with the usual link buffer, are built anew as they run. */
  private static final int MAX_KEPT_PAGES = 1024;

  private static final int OPENING_PHASE = 2;
  private static final int CLOSING_PHASE = 3;

  final long number;
  final Party party;
  final int signature;

  /** The other ranks, where they take part in pairs. */
  final int[] partners;

  /** The algorithm, if it has a second half. */
  final @Nullable Admission admission;

  private final Algorithm algorithm;
  private final long rounds;

  /** By mode and starting phase, and then by number. */
  private final @Nullable Page[] @Nullable [] kept = new Page[2 * Mode.values().length][];

  Program(long number, Algorithm algorithm, int signature) {
    this.number = number;
    this.algorithm = algorithm;
    this.signature = signature;
    this.rounds = algorithm.rounds();
    this.partners = algorithm.partners();
    this.party = algorithm.party();
    this.admission = algorithm instanceof Admission first ? first : null;
  }

  long pages() {
    return Math.ceilDiv(rounds, ROUNDS_PER_PAGE);
  }

  int keptPages() {
    return pages() <= MAX_KEPT_PAGES ? (int) pages() : 0;
  }

  Page page(long index, int phase, Mode mode, Workshop workshop) {
    if (keptPages() == 0) {
      return build(index, phase, mode, workshop);
    }
    int variant = (mode.captured ? 4 : 0) + (mode.spins ? 2 : 0) + phase;
    @Nullable Page[] pages = kept[variant];
    if (pages == null) {
      pages = new Page[keptPages()];
      kept[variant] = pages;
    }
    Page page = pages[(int) index];
    if (page == null) {
      page = build(index, phase, mode, workshop);
      pages[(int) index] = page;
    }
    return page;
  }

  private Page build(long index, int phase, Mode mode, Workshop workshop) {
    Script script =
        new Script(workshop.links(), workshop.engine().barriers(mode), signature, phase);
    if (mode.captured && algorithm instanceof Direct) {
      // It opens and closes with barriers anyway.
      script.phase(OPENING_PHASE);
      algorithm.write(0, script);
    } else {
      if (mode.captured && index == 0) {
        fence(script, OPENING_PHASE);
      }
      long end = Math.min(rounds, (index + 1) * ROUNDS_PER_PAGE);
      for (long round = index * ROUNDS_PER_PAGE; round < end; round++) {
        algorithm.write(round, script);
      }
      if (mode.captured && end == rounds) {
        fence(script, CLOSING_PHASE);
      }
    }
    List<Action> actions = workshop.engine().compile(script.steps(), mode, party);
    if (admission != null) {
      actions.addAll(admission.correspondence(workshop.mailboxes()));
    }
    return new Page(actions, script.phase() % 2);
  }

  private void fence(Script script, int phase) {
    int before = script.phase();
    script.phase(phase);
    algorithm.fence(script);
    script.phase(before);
  }
}
