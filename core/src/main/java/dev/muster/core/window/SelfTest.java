package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.support.WireWriter;
import java.lang.foreign.MemorySegment;

/**
 * The leader labels each segment through its own mappings, and every rank reads them through its.
 */
record SelfTest(NodeCalls node, RankWindow window) {
  static final String STEP = "testing a window";

  private static final long MAGIC = 0x5A5A5A;
  private static final int WORDS = 3;

  void run(int number) {
    var _ =
        node.gather(
            "a test of window " + Long.toHexString(window.mapped().token()), new WireWriter());
    node.executor().drain();
    for (int index = 0; index < node.size(); index++) {
      // Reach is mutual, so a rank knows when the leader cannot label its segment.
      boolean labels = node.leads() || (index == node.index() && window.addressAt(0) == 0);
      if (labels && window.addressAt(index) != 0) {
        write(window.addressAt(index), label(number, index));
      }
    }
    node.barrier().meet();
    for (int index = 0; index < node.size(); index++) {
      if (window.addressAt(index) != 0
          && read(window.addressAt(index)).mismatch(label(number, index)) >= 0) {
        throw new MusterException(
            Result.SYSTEM_ERROR,
            STEP,
            "the segment of rank "
                + node.context().node().rankOf(index)
                + " does not hold what was written to it",
            "Write nothing to the window during the test. If nothing does, run `muster doctor`.");
      }
    }
    node.barrier().meet();
  }

  private MemorySegment label(int number, int index) {
    return fitted(new long[] {number, index, MAGIC});
  }

  private MemorySegment fitted(long[] words) {
    return MemorySegment.ofArray(words).asSlice(0, Math.min(window.size(), WORDS * Long.BYTES));
  }

  private void write(long address, MemorySegment label) {
    if (window.kind().isOnDevice()) {
      node.resources().processor().write(address, label, node.resources().waits());
    } else {
      window.view(address).copyFrom(label);
    }
  }

  private MemorySegment read(long address) {
    MemorySegment found = fitted(new long[WORDS]);
    if (window.kind().isOnDevice()) {
      node.resources().processor().read(address, found, node.resources().waits());
    } else {
      found.copyFrom(window.view(address).asSlice(0, found.byteSize()));
    }
    return found;
  }
}
