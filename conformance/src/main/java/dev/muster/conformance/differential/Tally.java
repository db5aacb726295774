package dev.muster.conformance.differential;

import dev.muster.conformance.differential.play.MoveRunner;
import dev.muster.conformance.differential.play.Sequence;
import dev.muster.conformance.differential.play.Turn;
import dev.muster.sim.Violation;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Compares real answers with the simulator's, and keeps the shortest case of each difference. */
final class Tally {
  /** Plays a sequence on the other side. */
  interface Oracle {
    List<String> play(Sequence sequence) throws InterruptedException;
  }

  private record Kind(String action, String simulated, String real) {}

  private record Case(Kind kind, int number, Sequence sequence, int move) {}

  /** Shrinking replays on the real machine, which takes its time. */
  private static final int MOST_KINDS_TO_SHRINK = 5;

  private final SimulatedSequenceRunner simulator;
  private final Map<Kind, Case> shortest = new LinkedHashMap<>();
  private final Map<Kind, Integer> counts = new HashMap<>();
  private int sequences;
  private long moves;

  Tally(SimulatedSequenceRunner simulator) {
    this.simulator = simulator;
  }

  void add(int number, Sequence sequence, List<String> real) {
    sequences++;
    moves += real.size();
    firstDifference(number, sequence, real)
        .ifPresent(
            found -> {
              counts.merge(found.kind(), 1, Integer::sum);
              shortest.merge(found.kind(), found, (a, b) -> b.move() < a.move() ? b : a);
            });
  }

  /** Drops runs of moves, long ones first, for as long as the difference stays. */
  void shrink(Oracle oracle) throws InterruptedException {
    for (Case smallest : shortest.values().stream().limit(MOST_KINDS_TO_SHRINK).toList()) {
      int before;
      do {
        before = smallest.sequence().body().size();
        for (int run = Math.max(1, before / 2); run >= 1; run /= 2) {
          smallest = withoutRuns(smallest, run, oracle);
        }
      } while (smallest.sequence().body().size() < before);
      shortest.put(smallest.kind(), smallest);
    }
  }

  private Case withoutRuns(Case start, int run, Oracle oracle) throws InterruptedException {
    Case smallest = start;
    for (int end = start.sequence().body().size(); end >= run; end -= run) {
      Sequence shorter = smallest.sequence().without(end - run, end);
      smallest =
          firstDifference(start.number(), shorter, oracle.play(shorter))
              .filter(found -> found.kind().equals(start.kind()))
              .orElse(smallest);
    }
    return smallest;
  }

  Comparison comparison() {
    return new Comparison(
        sequences,
        moves,
        shortest.values().stream()
            .map(this::explain)
            .sorted(Comparator.comparingInt(difference -> -difference.sequences()))
            .toList());
  }

  private Optional<Case> firstDifference(int number, Sequence sequence, List<String> real) {
    List<String> simulated = simulator.play(sequence);
    for (int i = 0; i < real.size(); i++) {
      if (!simulated.get(i).equals(real.get(i)) && !sequence.moves().get(i).isRetired()) {
        if (isForetoldCrash(sequence.moves(), simulated, real, i)) {
          break;
        }
        Kind kind = new Kind(sequence.moves().get(i).action(), simulated.get(i), real.get(i));
        return Optional.of(new Case(kind, number, sequence, i));
      }
    }
    return Optional.empty();
  }

  /**
   * Whether the real process died where the simulator reports an undefined use. A death takes with
   * it the answers to all moves since the process's turn began.
   */
  private static boolean isForetoldCrash(
      List<Turn> moves, List<String> simulated, List<String> real, int first) {
    int process = moves.get(first).process();
    return real.get(first).equals(MoveRunner.DEAD)
        && IntStream.range(first, moves.size())
            .takeWhile(i -> moves.get(i).process() == process)
            .anyMatch(i -> simulated.get(i).contains(Violation.Kind.UNDEFINED_USE.name()));
  }

  private Comparison.Difference explain(Case example) {
    Transcript transcript = new Transcript();
    simulator.play(example.sequence(), transcript);
    Kind kind = example.kind();
    return new Comparison.Difference(
        counts.getOrDefault(kind, 0),
        example.number(),
        kind.action(),
        kind.simulated(),
        kind.real(),
        transcript.lines(example.move()));
  }
}
