package dev.muster.core.collective;

import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.core.link.Links;
import dev.muster.core.support.Deadline;
import dev.muster.platform.Memory;
import dev.muster.platform.Step;
import dev.muster.platform.Words;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Runs steps on the calling thread, so nothing is ever left enqueued. */
public final class CpuEngine implements Engine {
  /** Sums go through arrays that fit the first-level cache, where the JIT vectorises them. */
  private static final int TILE = 2048;

  private final Job job;
  private final Waits waits;
  private final Memory memory;
  private final Words words;
  private final float[] total = new float[TILE];
  private final float[] addend = new float[TILE];
  private @Nullable Barriers barriers;

  public CpuEngine(Job job, Waits waits) {
    this.job = job;
    this.waits = waits;
    this.memory = job.platform().memory();
    this.words = job.platform().words();
  }

  @Override
  public void connect(Links links) {
    barriers = Barriers.onBoard(job, job.board().address(), links);
  }

  @Override
  public void enqueue(Collective collective, long stream) {
    for (long round = 0; round < collective.rounds(); round++) {
      runAlone(collective.round(round, Objects.requireNonNull(barriers)));
    }
  }

  @Override
  public void runAlone(List<Step> steps) {
    for (Step step : steps) {
      switch (step) {
        case Step.Copy copy ->
            memory.view(copy.to(), copy.bytes()).copyFrom(memory.view(copy.from(), copy.bytes()));
        case Step.Reduce reduce -> sum(reduce);
        case Step.Signal signal ->
            signal.words().forEach(word -> words.storeInt(word, signal.value()));
        case Step.Wait wait -> wait.words().forEach(word -> take(word, wait.value()));
      }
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

  private void take(long word, int expected) {
    int value = (int) waits.forChange(word - job.board().address(), 0, () -> {});
    if (value != expected) {
      // Without a value, it was this rank's own failure that changed the word.
      job.failWithMismatch();
      throw job.exception();
    }
    words.storeInt(word, 0);
  }

  private void sum(Step.Reduce reduce) {
    long bytes = reduce.count() * Float.BYTES;
    List<MemorySegment> sources =
        reduce.from().stream().map(address -> memory.view(address, bytes)).toList();
    List<MemorySegment> targets =
        reduce.to().stream().map(address -> memory.view(address, bytes)).toList();
    for (long offset = 0; offset < bytes; offset += TILE * Float.BYTES) {
      int count = (int) Math.min(TILE, (bytes - offset) / Float.BYTES);
      MemorySegment.copy(
          sources.getFirst(), ValueLayout.JAVA_FLOAT_UNALIGNED, offset, total, 0, count);
      for (int source = 1; source < sources.size(); source++) {
        MemorySegment.copy(
            sources.get(source), ValueLayout.JAVA_FLOAT_UNALIGNED, offset, addend, 0, count);
        add(total, addend, count);
      }
      for (MemorySegment target : targets) {
        MemorySegment.copy(total, 0, target, ValueLayout.JAVA_FLOAT_UNALIGNED, offset, count);
      }
    }
  }

  private static void add(float[] total, float[] addend, int count) {
    for (int i = 0; i < count; i++) {
      total[i] += addend[i];
    }
  }
}
