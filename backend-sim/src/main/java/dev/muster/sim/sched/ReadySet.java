package dev.muster.sim.sched;

import dev.muster.sim.Schedule;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The actors that can run, and the schedule's choice among them. */
final class ReadySet {
  /**
   * Under PCT, an actor that runs this long without waiting gives way, since it may be spinning.
   */
  private static final int LONGEST_STREAK = 1000;

  private final List<Actor> actors = new ArrayList<>();
  private final SeededRandom random;
  private final boolean byPriority;
  private final long[] changePoints;
  private int nextChange;
  private long lowestPriority;

  ReadySet(Schedule schedule, SeededRandom random) {
    this.random = random;
    byPriority = schedule instanceof Schedule.Pct;
    if (schedule instanceof Schedule.Pct pct) {
      changePoints = new long[pct.depth() - 1];
      Arrays.setAll(changePoints, _ -> random.below(pct.steps()));
      Arrays.sort(changePoints);
    } else {
      changePoints = new long[0];
    }
  }

  boolean isEmpty() {
    return actors.isEmpty();
  }

  void add(Actor actor) {
    if (actor.slot < 0) {
      actor.slot = actors.size();
      actor.streak = 0;
      actors.add(actor);
    }
  }

  void remove(Actor actor) {
    if (actor.slot >= 0) {
      Actor last = actors.removeLast();
      if (last.slot != actor.slot) {
        actors.set(actor.slot, last);
        last.slot = actor.slot;
      }
      actor.slot = -1;
    }
  }

  Actor pick(long calls) {
    if (!byPriority) {
      return any();
    }
    Actor best = highest();
    boolean change = nextChange < changePoints.length && calls >= changePoints[nextChange];
    if (change || ++best.streak > LONGEST_STREAK) {
      nextChange += change ? 1 : 0;
      demote(best);
      best = highest();
    }
    return best;
  }

  Actor any() {
    return actors.get(random.index(actors.size()));
  }

  private void demote(Actor actor) {
    actor.streak = 0;
    actor.priority = --lowestPriority;
  }

  private Actor highest() {
    Actor best = actors.getFirst();
    for (int i = 1; i < actors.size(); i++) {
      if (actors.get(i).priority > best.priority) {
        best = actors.get(i);
      }
    }
    return best;
  }
}
