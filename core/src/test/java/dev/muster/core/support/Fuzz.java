package dev.muster.core.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Predicate;

/**
 * Seeded fuzzing: good inputs, each damaged in a few places. {@code ci/fuzz} gives the same targets
 * to Jazzer.
 */
public final class Fuzz {
  private static final int TRIES = 10_000;
  private static final int[] EDGES = {
    0, 1, -1, 2, 19, 1020, 16 * 1024, 16 * 1024 + 1, Integer.MAX_VALUE, Integer.MIN_VALUE
  };

  private Fuzz() {}

  /** Tries a target, which says whether it took an input. It must take some, and refuse some. */
  public static void run(List<byte[]> good, Predicate<byte[]> target) {
    assertThat(good).allMatch(target);
    SplittableRandom random = new SplittableRandom(Long.getLong("muster.seed", 0));
    int taken = 0;
    for (int n = 0; n < TRIES; n++) {
      byte[] input = good.get(random.nextInt(good.size())).clone();
      for (int left = random.nextInt(1, 4); left > 0 && input.length > 0; left--) {
        input = damaged(input, random);
      }
      try {
        taken += target.test(input) ? 1 : 0;
      } catch (RuntimeException | AssertionError e) {
        throw new AssertionError("on the input " + HexFormat.of().formatHex(input), e);
      }
    }
    assertThat(taken).isStrictlyBetween(0, TRIES);
  }

  private static byte[] damaged(byte[] input, SplittableRandom random) {
    int at = random.nextInt(input.length);
    switch (random.nextInt(5)) {
      case 0 -> input[at] = (byte) (input[at] ^ (1 << random.nextInt(Byte.SIZE)));
      case 1 -> input[at] = (byte) random.nextInt();
      case 2 -> {
        return Arrays.copyOf(input, random.nextInt(input.length + 8));
      }
      case 3 -> {
        int to = random.nextInt(input.length);
        System.arraycopy(input, at, input, to, random.nextInt(input.length - Math.max(at, to)));
      }
      default -> {
        if (at + Integer.BYTES <= input.length) {
          ByteBuffer.wrap(input).putInt(at & -Integer.BYTES, EDGES[random.nextInt(EDGES.length)]);
        }
      }
    }
    return input;
  }
}
