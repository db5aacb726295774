package dev.muster.core.collective;

import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.core.link.Links;
import dev.muster.core.plan.Turns;
import dev.muster.core.support.Deadline;
import dev.muster.platform.Memory;
import dev.muster.platform.Step;
import dev.muster.platform.Words;
import dev.muster.platform.internal.Reducer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Runs steps on the calling thread, so nothing is ever left enqueued. */
public final class CpuEngine extends Engine {
  private final Job job;
  private final Waits waits;
  private final Memory memory;
  private final Words words;
  private final Crowd crowd;
  private final Reducer reducer = new Reducer();

  /** Holds a piece of one side of a swap, within the first-level cache. */
  private final MemorySegment hand = MemorySegment.ofArray(new long[512]);

  private @Nullable Barriers barriers;

  public CpuEngine(Job job, Waits waits, Turns turns) {
    this.job = job;
    this.waits = waits;
    this.memory = job.platform().memory();
    this.words = job.platform().words();
    this.crowd = new Crowd(job, waits, turns);
  }

  @Override
  public void connect(Links links) {
    barriers = new Barriers(job, links, job.board().address(), false);
  }

  @Override
  public void runAlone(List<Step> steps) {
    for (Action action : compile(steps, Mode.HOLDING, Program.Party.ALONE)) {
      var _ = action.attempt(true);
    }
  }

  @Override
  public void drain() {
    job.throwIfFailed();
  }

  @Override
  public void await(long stream) {
    drain();
  }

  @Override
  public boolean endsBy(Deadline deadline) {
    return true;
  }

  @Override
  public void settle() {}

  @Override
  boolean isCapturing(long stream) {
    return false;
  }

  @Override
  Mode begin(Program program, long stream, boolean mayWait) {
    return Mode.HOLDING;
  }

  @Override
  Barriers barriers(Mode mode) {
    return Objects.requireNonNull(barriers);
  }

  @Override
  List<Action> compile(List<Step> steps, Mode mode, Program.Party party) {
    List<Action> actions = new ArrayList<>();
    for (Step step : steps) {
      if (step instanceof Step.Copy copy) {
        MemorySegment from = memory.view(copy.from(), copy.bytes());
        for (MemorySegment to : views(copy.to(), copy.bytes())) {
          actions.add(_ -> copy(to, from));
        }
      } else if (step instanceof Step.Reduce reduce) {
        MemorySegment[] to = views(reduce.to(), reduce.count() * reduce.target().bytes());
        MemorySegment[] from = views(reduce.from(), reduce.bytes());
        actions.add(_ -> reduce(reduce, to, from));
      } else if (step instanceof Step.Swap swap) {
        MemorySegment one = memory.view(swap.one(), swap.bytes());
        MemorySegment other = memory.view(swap.other(), swap.bytes());
        actions.add(_ -> swap(one, other));
      } else if (step instanceof Step.Signal signal) {
        for (long word : signal.words()) {
          actions.add(_ -> set(word, signal.value()));
        }
      } else if (step instanceof Step.Wait wait) {
        if (party == Program.Party.PAIRS) {
          crowd.addArrival(actions, barriers(mode).setters(wait.words()));
        }
        for (long word : wait.words()) {
          actions.add(mayWait -> take(word, wait.value(), mayWait));
        }
      }
    }
    if (party != Program.Party.ALONE) {
      actions.add(_ -> checkPeers());
    }
    return actions;
  }

  private boolean checkPeers() {
    waits.checkPeers();
    return true;
  }

  private MemorySegment[] views(List<Long> addresses, long bytes) {
    MemorySegment[] views = new MemorySegment[addresses.size()];
    for (int i = 0; i < views.length; i++) {
      views[i] = memory.view(addresses.get(i), bytes);
    }
    return views;
  }

  private static boolean copy(MemorySegment to, MemorySegment from) {
    to.copyFrom(from);
    return true;
  }

  private boolean swap(MemorySegment one, MemorySegment other) {
    for (long at = 0; at < one.byteSize(); at += hand.byteSize()) {
      long bytes = Math.min(hand.byteSize(), one.byteSize() - at);
      MemorySegment.copy(one, at, hand, 0, bytes);
      MemorySegment.copy(other, at, one, at, bytes);
      MemorySegment.copy(hand, 0, other, at, bytes);
    }
    return true;
  }

  private boolean reduce(Step.Reduce step, MemorySegment[] to, MemorySegment[] from) {
    reducer.reduce(step, to, from, step.count());
    return true;
  }

  private boolean set(long word, int value) {
    words.storeInt(word, value);
    return true;
  }

  private boolean take(long word, int expected, boolean mayWait) {
    long seen = mayWait ? waits.forChange(word - job.board().address(), 0) : words.load(word);
    if (seen == 0) {
      return false;
    } else if ((int) seen != expected) {
      // Without a value, it was this rank's own failure that changed the word.
      throw job.mismatch();
    }
    words.storeInt(word, 0);
    return true;
  }
}
