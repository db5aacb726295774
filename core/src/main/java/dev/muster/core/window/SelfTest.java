package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.support.WireWriter;
import java.lang.foreign.MemorySegment;

/**
 * The leader labels each segment through its own mappings, and every rank reads them through its.
 */
record SelfTest(Party party, RankWindow window) {
  static final String STEP = "testing a window";

  private static final long MAGIC = 0x5A5A5A;
  private static final int WORDS = 3;

  void run(int node) {
    var _ =
        party.gather(
            "a test of window " + Long.toHexString(window.mapped().token()), new WireWriter());
    party.engine().drain();
    for (int index = 0; index < party.size(); index++) {
      // Reach is mutual, so a rank knows when the leader cannot label its segment.
      boolean labels = party.leads() || (index == party.index() && window.addressAt(0) == 0);
      if (labels && window.addressAt(index) != 0) {
        write(window.addressAt(index), label(node, index));
      }
    }
    party.meeting().barrier();
    for (int index = 0; index < party.size(); index++) {
      if (window.addressAt(index) != 0
          && read(window.addressAt(index)).mismatch(label(node, index)) >= 0) {
        throw new MusterException(
            Result.SYSTEM_ERROR,
            STEP,
            "the segment of rank "
                + party.job().members().rankOf(index)
                + " does not hold what was written to it",
            "Write nothing to the window during the test. If nothing does, run `muster doctor`.");
      }
    }
    party.meeting().barrier();
  }

  private MemorySegment label(int node, int index) {
    return fitted(new long[] {node, index, MAGIC});
  }

  private MemorySegment fitted(long[] words) {
    return MemorySegment.ofArray(words).asSlice(0, Math.min(window.size(), WORDS * Long.BYTES));
  }

  private void write(long address, MemorySegment label) {
    if (window.kind().isOnDevice()) {
      party.holdings().processor().write(address, label, party.holdings().waits());
    } else {
      window.view(address).copyFrom(label);
    }
  }

  private MemorySegment read(long address) {
    MemorySegment found = fitted(new long[WORDS]);
    if (window.kind().isOnDevice()) {
      party.holdings().processor().read(address, found, party.holdings().waits());
    } else {
      found.copyFrom(window.view(address).asSlice(0, found.byteSize()));
    }
    return found;
  }
}
