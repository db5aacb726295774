package dev.muster.sim.gpu;

import dev.muster.sim.memory.Place;
import java.util.List;

/** Holds its stream and its hardware queue until each of some words is at least a value. */
final class WordWait extends Work {
  private final List<Long> words;
  private final long least;
  private int next;

  WordWait(SimStream stream, List<Long> words, long least) {
    super(stream, "a wait");
    this.least = least;
    this.words = List.copyOf(words);
  }

  @Override
  boolean advance() {
    if (next == words.size()) {
      return true;
    }
    long address = words.get(next);
    Place word = context.bus.word(address, 8);
    if (Long.compareUnsigned(word.getLong(), least) >= 0) {
      context.bus.acquire(timeline(), address);
      return ++next == words.size();
    }
    word.watch(this);
    return waitFor(() -> "the word at 0x" + Long.toHexString(address) + " to reach " + least);
  }
}
