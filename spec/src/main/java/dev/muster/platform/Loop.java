package dev.muster.platform;

import dev.muster.DataType;
import dev.muster.Internal;
import dev.muster.ReduceOp;
import java.util.List;

/**
 * Steps that each of the first {@code blocks} blocks runs {@code rounds} times. In round r, block b
 * works on chunk r × blocks + b of every move, and talks only to block b of its peers. A step with
 * a {@link Step#lag} starts and ends that many rounds later than the others.
 *
 * @param chunk in elements
 * @param op here {@link ReduceOp#AVERAGE} only adds
 * @param signature what every message carries. One with another signature holds the list
 */
@Internal
public record Loop(
    List<Step> steps,
    When when,
    int blocks,
    long rounds,
    long chunk,
    DataType type,
    ReduceOp op,
    Signature signature) {
  /** Whether a loop runs, which the last offers that its track received may decide. */
  public enum When {
    /** In any case. */
    ALWAYS,
    /** If all peers offered their operands. */
    DIRECT,
    /** If one did not. */
    STAGED
  }

  /** Two words on which the ends of a FIFO must agree. */
  public record Signature(long call, long count) {}

  /** Copies the list. */
  public Loop {
    steps = List.copyOf(steps);
  }

  /** The same loop under a condition. */
  public Loop when(When condition) {
    return new Loop(steps, condition, blocks, rounds, chunk, type, op, signature);
  }

  /** The largest lag of its steps. */
  public int lag() {
    int lag = 0;
    for (int i = 0; i < steps.size(); i++) {
      lag = Math.max(lag, steps.get(i).lag());
    }
    return lag;
  }

  /** The room that it takes among a kernel's parameters, in 64-bit words. */
  public int words() {
    int words = 5;
    for (Step step : steps) {
      words += step.words();
    }
    return words;
  }
}
