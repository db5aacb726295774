package dev.muster.cuda.kernel;

import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;

/** Writes a step list as the one parameter of the kernel in {@code steps.cu}. */
public final class StepEncoding {
  /** The entry whose parameter has {@link #SHORT_WORDS} 64-bit words. */
  public static final String SHORT_ENTRY = "muster_steps_short";

  /** The entry whose parameter has {@link #LONG_WORDS}, which hold any list. */
  public static final String LONG_ENTRY = "muster_steps_long";

  public static final int SHORT_WORDS = 64;
  public static final int LONG_WORDS = 512;

  private static final int HEADER_WORDS = 5;
  private static final long MOVE = 0;
  private static final long SIGNAL = 1;
  private static final long WAIT = 2;
  private static final long FLAG = 1 << 8;

  private StepEncoding() {}

  /** The kernel's PTX, in ASCII. */
  public static byte[] ptx() {
    try (InputStream in = StepEncoding.class.getResourceAsStream("steps.ptx")) {
      return Objects.requireNonNull(in, "steps.ptx is missing from the jar").readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Fills {@code words}, which has {@link #LONG_WORDS}, without allocating.
   *
   * @return how many are used; up to {@link #SHORT_WORDS}, the short entry will do
   */
  public static int encode(StepList list, long ticket, long[] words) {
    List<Step> steps = list.steps();
    int lastMove = steps.size() - 1;
    while (lastMove >= 0
        && !(steps.get(lastMove) instanceof Step.Copy
            || steps.get(lastMove) instanceof Step.Reduce)) {
      lastMove--;
    }
    int length = HEADER_WORDS;
    for (int i = 0; i < steps.size(); i++) {
      encode(steps.get(i), i < lastMove, words, length);
      length += 2 + steps.get(i).addresses();
    }
    words[0] = list.scratch();
    words[1] = list.status();
    words[2] = list.done();
    words[3] = ticket;
    words[4] = length;
    return length;
  }

  // Not a pattern switch: linking one takes milliseconds of the first bring-up.
  private static void encode(Step step, boolean movesLater, long[] words, int at) {
    if (step instanceof Step.Copy copy) {
      words[at] = head(MOVE | aligned(copy.to() | copy.from()), 1, 1);
      words[at + 1] = copy.bytes();
      words[at + 2] = copy.to();
      words[at + 3] = copy.from();
    } else if (step instanceof Step.Reduce reduce) {
      int targets = reduce.to().size();
      long bits = put(reduce.to(), words, at + 2) | put(reduce.from(), words, at + 2 + targets);
      words[at] = head(MOVE | aligned(bits), targets, reduce.from().size());
      words[at + 1] = reduce.count() * reduce.type().bytes();
    } else if (step instanceof Step.Signal signal) {
      words[at] = head(SIGNAL, signal.addresses(), 0);
      words[at + 1] = signal.value();
      put(signal.words(), words, at + 2);
    } else {
      Step.Wait wait = (Step.Wait) step;
      words[at] = head(movesLater ? WAIT | FLAG : WAIT, wait.addresses(), 0);
      words[at + 1] = wait.value();
      put(wait.words(), words, at + 2);
    }
  }

  private static long head(long kindAndFlag, long targets, long sources) {
    return kindAndFlag | targets << 16 | sources << 32;
  }

  private static long aligned(long addressBits) {
    return addressBits % 16 == 0 ? FLAG : 0;
  }

  /** Returns all bits that are set in any address. */
  private static long put(List<Long> addresses, long[] words, int at) {
    long bits = 0;
    for (int i = 0; i < addresses.size(); i++) {
      words[at + i] = addresses.get(i);
      bits |= words[at + i];
    }
    return bits;
  }
}
