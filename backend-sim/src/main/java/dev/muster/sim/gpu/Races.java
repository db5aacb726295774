package dev.muster.sim.gpu;

import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import dev.muster.sim.Violation;
import dev.muster.sim.memory.Pages;
import dev.muster.sim.memory.Place;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds steps of one host's kernels that touch the same bytes with nothing to order them, whichever
 * way this run happened to take them.
 *
 * <p>Lists with the same scratch memory share a vector clock. Signals carry it to waits, and
 * streams from one list to the next. The host's own synchronisation is not followed: a list counts
 * as after all that had ended when it was launched.
 */
final class Races {
  /** Takes the part of an access that lies in one piece of memory. */
  interface Toucher {
    void touch(Pages pages, long offset, long bytes);
  }

  private record Chain(Context context, long address) {}

  private record Access(
      Watch by, int epoch, int stretch, Step step, long start, long end, boolean writes) {}

  private record Tail(SimStream stream, Clock clock) {}

  /** For each chain, how many of its signals are known to have been given. */
  private static final class Clock {
    int[] epochs = new int[0];

    int at(int chain) {
      return chain < epochs.length ? epochs[chain] : 0;
    }

    void join(Clock other) {
      if (other.epochs.length > epochs.length) {
        epochs = Arrays.copyOf(epochs, other.epochs.length);
      }
      for (int chain = 0; chain < other.epochs.length; chain++) {
        epochs[chain] = Math.max(epochs[chain], other.epochs[chain]);
      }
    }

    void tick(int chain) {
      epochs = Arrays.copyOf(epochs, Math.max(epochs.length, chain + 1));
      epochs[chain]++;
    }

    Clock copy() {
      Clock copy = new Clock();
      copy.epochs = epochs.clone();
      return copy;
    }
  }

  private final Map<Chain, Integer> chains = new HashMap<>();
  private final List<Clock> clocks = new ArrayList<>();
  private final Map<Place, Clock> signals = new HashMap<>();
  private final Map<Context, Map<Long, Tail>> tails = new HashMap<>();
  private final IdentityHashMap<Pages, List<Access>> accesses = new IdentityHashMap<>();

  /** The lists that have not ended, oldest first. */
  private final Deque<Watch> running = new ArrayDeque<>();

  private long time;

  Watch launch(SimStream stream, StepList list) {
    Watch watch = follow(stream, list.scratch());
    chains.put(new Chain(stream.context, list.done()), watch.chain);
    return watch;
  }

  /** Watches work as one of the lists that have this scratch memory, or this word for tickets. */
  Watch follow(SimStream stream, long address) {
    int chain = chains.computeIfAbsent(new Chain(stream.context, address), _ -> clocks.size());
    if (chain == clocks.size()) {
      clocks.add(new Clock());
    }
    running.add(new Watch(stream, chain));
    return running.getLast();
  }

  /** One list's part in the check. */
  final class Watch {
    private final SimStream stream;
    private final int chain;
    private final Clock clock;
    private final long launched = ++time;
    private long ended = Long.MAX_VALUE;

    /** Counts the waits, since steps with none between them are not ordered. */
    private int stretch;

    private Watch(SimStream stream, int chain) {
      this.stream = stream;
      this.chain = chain;
      this.clock = clocks.get(chain);
    }

    void begin() {
      clock.tick(chain);
      for (Tail tail : tails.getOrDefault(stream.context, Map.of()).values()) {
        if (stream.follows(tail.stream())) {
          clock.join(tail.clock());
        }
      }
    }

    void release(Place word) {
      signals.put(word, clock.copy());
      clock.tick(chain);
    }

    void passWait() {
      stretch++;
    }

    void acquire(Place word) {
      Clock signalled = signals.remove(word);
      if (signalled != null) {
        clock.join(signalled);
      }
    }

    void check(Step.Copy copy) {
      check(copy, copy.from(), copy.bytes(), false);
      copy.to().forEach(address -> check(copy, address, copy.bytes(), true));
    }

    void check(Step.Swap swap) {
      check(swap, swap.one(), swap.bytes(), true);
      check(swap, swap.other(), swap.bytes(), true);
    }

    void check(Step.Reduce reduce) {
      long read = reduce.count() * reduce.source().bytes();
      long written = reduce.count() * reduce.target().bytes();
      reduce.from().forEach(address -> check(reduce, address, read, false));
      reduce.to().forEach(address -> check(reduce, address, written, true));
    }

    void end() {
      ended = ++time;
      tails
          .computeIfAbsent(stream.context, _ -> new HashMap<>())
          .put(stream.handle, new Tail(stream, clock.copy()));
      while (!running.isEmpty() && running.getFirst().ended <= time) {
        running.removeFirst();
      }
      if (running.isEmpty()) {
        accesses.clear();
      }
    }

    private void check(Step step, long address, long bytes, boolean writes) {
      stream.context.bus.trace(
          address,
          bytes,
          (pages, offset, length) ->
              add(
                  accesses.computeIfAbsent(pages, _ -> new ArrayList<>()),
                  new Access(
                      this, clock.at(chain), stretch, step, offset, offset + length, writes)));
    }

    private void add(List<Access> earlier, Access now) {
      long oldest = running.getFirst().launched;
      for (Access before : earlier) {
        boolean conflict =
            (before.writes || now.writes) && before.start < now.end && now.start < before.end;
        if (conflict && !isOrdered(before, now)) {
          stream.context.session.client.report(
              Violation.Kind.DATA_RACE,
              "%s on %s races with %s on %s"
                  .formatted(
                      now.step, stream.describe(), before.step, before.by.stream.describe()));
          break;
        }
      }
      earlier.removeIf(before -> before.by.ended < oldest || isReplaced(before, now));
      earlier.add(now);
    }

    @SuppressWarnings("ReferenceEquality") // A step may read and write the same bytes.
    private boolean isOrdered(Access before, Access now) {
      if (before.by == this) {
        return before.stretch < now.stretch || before.step == now.step;
      }
      return before.by.ended < launched || before.epoch <= clock.at(before.by.chain);
    }

    /** Whether all that would race with the earlier access would with the later one too. */
    private boolean isReplaced(Access before, Access now) {
      return now.start <= before.start
          && before.end <= now.end
          && (now.writes || (!before.writes && before.by.chain == chain));
    }
  }
}
