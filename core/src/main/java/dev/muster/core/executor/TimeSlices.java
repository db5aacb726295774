package dev.muster.core.executor;

import dev.muster.platform.Loop;
import dev.muster.platform.StepList;
import java.util.List;

/**
 * Launches a list where processes take turns on a GPU. A kernel that spun there would waste its
 * whole turn. So it ends when it would wait, and the stream waits for a doorbell before the next
 * launch goes on. The last launch spins, so the list ends however few there were.
 *
 * @param doorbells the words for which the stream waits between two launches
 */
record TimeSlices(int count, StepList first, StepList middle, StepList last, List<Long> doorbells) {
  /** Beyond these, a list spins. It keeps one operation from filling the driver's queue. */
  private static final int MAX_LAUNCHES = 256;

  private static final int MOST_SPARE = 3;

  static TimeSlices of(StepList list) {
    int count = launches(list);
    return new TimeSlices(
        count,
        list.asLaunch(false, count > 1),
        list.asLaunch(true, true),
        list.asLaunch(true, false),
        doorbells(list));
  }

  StepList launch(int index) {
    return index == 0 ? first : index < count - 1 ? middle : last;
  }

  /**
   * How many launches a list is worth: the first, one for each time that it may have to wait, and
   * some to spare, since a peer also rings when it has only freed a slot.
   */
  private static int launches(StepList list) {
    long most = 0;
    for (List<Loop> track : list.tracks()) {
      boolean offers =
          track.stream()
              .flatMap(loop -> loop.steps().stream())
              .anyMatch(step -> !step.operands().isEmpty());
      boolean hasDirect = track.stream().anyMatch(loop -> loop.when() == Loop.When.DIRECT);
      long waits = 0;
      for (Loop loop : track) {
        // Peers nearly always offer if this rank can.
        boolean likely = loop.when() != (offers && hasDirect ? Loop.When.STAGED : Loop.When.DIRECT);
        long waiting = loop.steps().stream().filter(step -> !step.receives().isEmpty()).count();
        waits += !likely ? 0 : waiting > 0 ? waiting * loop.rounds() : loop.rounds() - 1;
      }
      most = Math.max(most, waits);
    }
    return (int)
        Math.min(
            MAX_LAUNCHES,
            1 + most + Math.clamp(most, list.tracks().size() > 1 ? 1 : 0, MOST_SPARE));
  }

  /** Several tracks can go on as soon as any peer has rung. One needs all that it awaits. */
  private static List<Long> doorbells(StepList list) {
    long first = list.control() + StepList.DOORBELLS;
    return list.tracks().size() > 1
        ? List.of(first)
        : list.ports().stream().map(port -> first + (long) port.doorbell() * Long.BYTES).toList();
  }
}
