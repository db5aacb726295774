package dev.muster.harness.fault;

import dev.muster.Internal;
import dev.muster.platform.NativeError;
import java.time.Duration;
import java.util.List;

/**
 * One thing that goes wrong. Its text is {@code RANK[:POINT[:N[+]]]=EFFECT}, as in {@code
 * 2:cuMemAlloc:3=OUT_OF_MEMORY}.
 *
 * <p>Each rank counts each point by itself, from 1, over all threads that it started. So a fault
 * means the same under any schedule and on any backend. The factories throw {@link
 * IllegalArgumentException} for an effect that cannot happen at that point.
 *
 * @param rank whom it strikes
 * @param point a native call's name, {@link #START}, {@link #ANY}, or {@code @} and a name that the
 *     rank's code marks
 * @param nth at which pass of that point
 * @param lasting whether at all later passes too
 * @param effect what happens
 * @param own whether only the calls count that the rank's code makes on its platform, and not
 *     Muster's
 */
public record Fault(int rank, String point, int nth, boolean lasting, Effect effect, boolean own) {
  /** The point before a rank's code starts. */
  public static final String START = "start";

  /** The point at every native call, whatever its name. */
  public static final String ANY = "any";

  /**
   * Checks that the effect can happen there.
   *
   * @throws IllegalArgumentException with the cause and the remedy, if not
   */
  @Internal
  public Fault {
    FaultRules.check(rank, point, nth, lasting, effect);
    if (own) {
      FaultRules.checkOwn(point);
    }
  }

  /** A fault at the {@code nth} pass of a point, once. */
  public static Fault at(int rank, String point, int nth, Effect effect) {
    return new Fault(rank, point, nth, false, effect, false);
  }

  /** The {@code nth} such call fails. */
  public static Fault error(int rank, String call, int nth, NativeError error) {
    return at(rank, call, nth, Effect.fail(error));
  }

  /** The rank's process dies at the {@code nth} pass of a point. */
  public static Fault kill(int rank, String point, int nth) {
    return at(rank, point, nth, Effect.kill());
  }

  /** The rank never comes. */
  public static Fault absent(int rank) {
    return at(rank, START, 1, Effect.absent());
  }

  /** The rank comes late. */
  public static Fault late(int rank, Duration time) {
    return at(rank, START, 1, Effect.delay(time));
  }

  /**
   * Reads {@link #toString}.
   *
   * @throws IllegalArgumentException with the cause and the remedy, if it is no fault
   */
  public static Fault parse(String text) {
    return FaultSyntax.parse(text);
  }

  /**
   * Reads faults with commas or white space between them.
   *
   * @throws IllegalArgumentException as {@link #parse} does
   */
  public static List<Fault> parseAll(String text) {
    return FaultSyntax.parseAll(text);
  }

  /** The syntax, for a program's help. */
  @Internal
  public static String syntax() {
    return FaultSyntax.HELP;
  }

  /**
   * The point that code marks with this name, as faults spell it.
   *
   * @throws IllegalArgumentException if they cannot
   */
  @Internal
  public static String namedPoint(String name) {
    return FaultRules.namedPoint(name);
  }

  /** The same fault, at every later pass too. */
  public Fault fromThenOn() {
    return new Fault(rank, point, nth, true, effect, own);
  }

  /** The same fault, at one pass only. */
  public Fault once() {
    return new Fault(rank, point, nth, false, effect, own);
  }

  /** The fault as {@code --fault} takes it. No shell needs it quoted. */
  @Override
  public String toString() {
    return FaultSyntax.format(this);
  }
}
