package dev.muster.cli.bench;

import dev.muster.Buffer;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.cli.console.Units;
import java.lang.foreign.MemorySegment;
import java.util.function.ObjLongConsumer;

/**
 * The input and output of a rank's all-reduces, with the baseline's values.
 *
 * @param write copies a segment to an address in either
 * @param read fills a segment from an address in the output
 */
record Operands(
    long input,
    long output,
    ObjLongConsumer<MemorySegment> write,
    ObjLongConsumer<MemorySegment> read) {
  /** The values repeat after this many, so one stretch of them serves a buffer of any size. */
  private static final int PERIOD = 1021;

  private static final int STRETCH = 256 * PERIOD;

  static Operands of(Buffer input, Buffer output) {
    return new Operands(
        input.address(),
        output.address(),
        (values, address) -> {
          long offset = address - input.address();
          Buffer target = offset >= 0 && offset < input.size() ? input : output;
          target.write(address - target.address(), values);
        },
        (values, address) -> output.read(address - output.address(), values));
  }

  void fillInput(int rank, long bytes) {
    inStretches(input, bytes, sumOver(rank, rank + 1, bytes), write);
  }

  /** Overwrites the output, so that an earlier result cannot pass for a new one. */
  void spoilOutput(long bytes) {
    inStretches(output, bytes, sumOver(0, 0, bytes).fill((byte) 0xff), write);
  }

  void verifyOutput(int ranks, long bytes) {
    MemorySegment expected = sumOver(0, ranks, bytes);
    inStretches(
        output,
        bytes,
        sumOver(0, 0, bytes),
        (actual, address) -> {
          read.accept(actual, address);
          long wrong = actual.mismatch(expected.asSlice(0, actual.byteSize()));
          if (wrong >= 0) {
            throw new MusterException(
                Result.INTERNAL_ERROR,
                "checking an all-reduce of " + Units.format(bytes),
                "element " + (address - output + wrong) / Float.BYTES + " is wrong",
                "Run `muster doctor`, and report this if it finds nothing.");
          }
        });
  }

  private static MemorySegment sumOver(int fromRank, int toRank, long bytes) {
    float[] values = new float[(int) Math.min(STRETCH, bytes / Float.BYTES)];
    for (int i = 0; i < values.length; i++) {
      for (int rank = fromRank; i < PERIOD && rank < toRank; rank++) {
        values[i] += (float) ((i * 31 + rank * 17) % PERIOD);
      }
      values[i] = values[i % PERIOD];
    }
    return MemorySegment.ofArray(values);
  }

  private static void inStretches(
      long address, long bytes, MemorySegment stretch, ObjLongConsumer<MemorySegment> action) {
    for (long done = 0; done < bytes; done += stretch.byteSize()) {
      action.accept(stretch.asSlice(0, Math.min(stretch.byteSize(), bytes - done)), address + done);
    }
  }
}
