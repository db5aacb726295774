package dev.muster.sim.gpu;

import dev.muster.sim.memory.Place;
import java.util.List;

/** Holds its stream and its hardware queue until each of some words has a bit set. */
class WordWait extends Work {
  private final List<Long> words;
  private int next;

  WordWait(SimStream stream, List<Long> words) {
    super(stream, "a wait");
    this.words = List.copyOf(words);
  }

  @Override
  boolean advance() {
    if (next == words.size()) {
      return true;
    }
    long address = words.get(next);
    Place word = context.bus.word(address, 8);
    if (word.getLong() != 0) {
      context.bus.acquire(timeline(), address);
      return ++next == words.size();
    }
    word.watch(this);
    return waitFor(() -> "a bit in the word at 0x" + Long.toHexString(address));
  }
}
