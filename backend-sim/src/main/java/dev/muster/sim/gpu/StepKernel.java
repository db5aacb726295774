package dev.muster.sim.gpu;

import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.memory.Place;
import dev.muster.sim.race.Timeline;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;

/** Runs a step list, in an order that the seed picks among those that {@link Step} allows. */
final class StepKernel extends Work {
  /** What a list that halted leaves in the first word of its scratch memory. */
  private static final int HALTED = 0x48414c54;

  private final StepList list;
  private final long ticket;

  /** The moves since the last wait. Each has a timeline of its own, as nothing orders them. */
  private final List<Timeline> moves = new ArrayList<>();

  /** The blocks that must have room at the same time. */
  private final int spinning;

  /** The steps before the next wait that are not done, in order, a signal for each word. */
  private final List<Step> open = new ArrayList<>();

  /** The words of the current wait that have not been seen. */
  private final List<Long> awaited = new ArrayList<>();

  private int awaitedValue;
  private int next;
  private boolean begun;
  private boolean ended;

  StepKernel(SimStream stream, StepList list, long ticket) {
    super(stream, "a step list");
    this.list = list;
    this.ticket = ticket;

    this.spinning = movesAfterWait(list) ? list.blocks() : 1;
  }

  /** The first way in which a list breaks the rules of {@link Step}, if it does. */
  static Optional<String> flaw(StepList list) {
    Step previous = null;
    for (Step step : list.steps()) {
      boolean allowed =
          switch (step) {
            case Step.Copy copy -> copy.bytes() >= 0;
            case Step.Reduce reduce -> reduce.count() >= 0 && !reduce.from().isEmpty();
            case Step.Swap swap ->
                swap.bytes() >= 0 && Math.abs(swap.one() - swap.other()) >= swap.bytes();
            case Step.Signal signal -> signal.value() != 0;
            case Step.Wait _ -> !(previous instanceof Step.Move);
          };
      if (!allowed) {
        return Optional.of("launched a list whose " + step + " breaks the rules of Step");
      }
      previous = step;
    }
    return Optional.empty();
  }

  private static boolean movesAfterWait(StepList list) {
    boolean waited = false;
    for (Step step : list.steps()) {
      waited |= step instanceof Step.Wait;
      if (waited && step instanceof Step.Move) {
        return true;
      }
    }
    return false;
  }

  @Override
  boolean advance() {
    if (ended) {
      return true;
    }
    int resident = occupy(spinning);
    if (resident == 0) {
      return waitForRoom(spinning);
    }
    if (!begun && !begin()) {
      return end();
    }
    if (list.wary() && next == 0 && status().getLong() != 0) {
      return halt();
    }
    if (resident < spinning) {
      return status().getLong() != 0 ? halt() : waitForBlocks();
    }
    if (!awaited.isEmpty()) {
      return spin();
    }
    if (open.isEmpty()) {
      return next == list.steps().size() ? end() : openSteps();
    }
    runOne();
    return false;
  }

  /** Says whether the steps are to run. */
  private boolean begin() {
    begun = true;

    context.bus.check(list.scratch(), StepList.SCRATCH_BYTES, DeviceBus.By.KERNEL);
    if (!context.engine.scratchInUse.add(list.scratch())) {
      undefined("uses scratch memory that another list is using");
    }
    int state = context.bus.word(list.scratch(), 4).getInt();
    if (state != 0 && state != HALTED) {
      undefined("uses scratch memory that was not zeroed");
    }
    return state == 0;
  }

  private boolean openSteps() {
    if (list.steps().get(next) instanceof Step.Wait(List<Long> words, int value)) {
      awaited.addAll(words);
      awaitedValue = value;
      joinMoves();
      next++;
    }
    for (; next < list.steps().size() && !(list.steps().get(next) instanceof Step.Wait); next++) {
      if (list.steps().get(next) instanceof Step.Signal(List<Long> words, int value)) {
        words.forEach(word -> open.add(new Step.Signal(List.of(word), value)));
      } else {
        open.add(list.steps().get(next));
      }
    }
    return false;
  }

  /** Any move may go next, but a signal only when nothing is left before it. */
  private void runOne() {
    int pick = context.session.client.scheduler().random().index(open.size());
    switch (open.remove(open.get(pick) instanceof Step.Signal ? 0 : pick)) {
      case Step.Copy copy -> {
        note(copy, List.of(copy.from()), copy.bytes(), copy.to(), copy.bytes());
        Arithmetic.copy(context.bus, copy);
      }
      case Step.Reduce reduce -> {
        note(
            reduce,
            reduce.from(),
            reduce.bytes(),
            reduce.to(),
            reduce.count() * reduce.target().bytes());
        Arithmetic.reduce(context.bus, context.session.devices.reducer, reduce);
      }
      case Step.Swap swap -> {
        note(swap, List.of(), 0, List.of(swap.one(), swap.other()), swap.bytes());
        Arithmetic.swap(context.bus, swap);
      }
      case Step.Signal(List<Long> words, int value) -> {
        BadAccess.checkAligned(words.getFirst(), 8);
        Timeline signal = timeline().fork();
        moves.forEach(signal::join);
        context.bus.release(signal, words.getFirst());
        context.bus.setInt(words.getFirst(), value);
      }
      case Step.Wait wait -> throw new IllegalStateException(wait + " is not a step to reorder");
    }
  }

  private void note(Step step, List<Long> from, long read, List<Long> to, long written) {
    Timeline move = timeline().fork(() -> "the " + step.getClass().getSimpleName() + " step");
    from.forEach(address -> context.bus.noteRead(move, address, read));
    to.forEach(address -> context.bus.noteWrite(move, address, written));
    moves.add(move);
  }

  private void joinMoves() {
    moves.forEach(timeline()::join);
    moves.clear();
  }

  private boolean spin() {
    for (Iterator<Long> words = awaited.iterator(); words.hasNext(); ) {
      long address = words.next();
      int value = context.bus.word(address, 8).getInt();
      if (value != 0) {
        context.bus.setInt(address, 0);
        context.bus.acquire(timeline(), address);
        words.remove();
        if (value != awaitedValue) {
          context.bus.setLong(list.status(), StepList.MISMATCH);
          return halt();
        }
      }
    }
    if (awaited.isEmpty()) {
      return false;
    }
    if (status().getLong() != 0) {
      return halt();
    }
    awaited.forEach(address -> context.bus.word(address, 8).watch(this));
    status().watch(this);
    return waitFor(() -> "a signal in " + awaited.stream().map("0x%x"::formatted).toList());
  }

  private boolean waitForBlocks() {
    status().watch(this);
    return waitForRoom(spinning);
  }

  private boolean halt() {
    context.session.client.races().collectiveFailed();
    context.bus.setInt(list.scratch(), HALTED);
    return end();
  }

  /** Stores the ticket. The stream turns idle one step later, as on a real device. */
  private boolean end() {
    ended = true;
    joinMoves();
    context.engine.scratchInUse.remove(list.scratch());
    if (list.done() != 0) {
      context.bus.release(timeline(), list.done());
      context.bus.setLong(list.done(), ticket);
    }
    return false;
  }

  private Place status() {
    return context.bus.word(list.status(), 8);
  }

  @Override
  boolean isCollective() {
    return true;
  }
}
