package dev.muster.cli.bench;

import dev.muster.MusterException;
import dev.muster.Result;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The input and the output of a rank's calls. */
final class Operands {
  private final UserState user;
  private final long input;
  private final long output;
  private final long bytes;
  private final MemorySegment expected;
  private @Nullable ElementType inputType;

  Operands(UserState user, long input, long output, long bytes) {
    this.user = user;
    this.input = input;
    this.output = output;
    this.bytes = bytes;
    this.expected = MemorySegment.ofArray(new byte[(int) Math.min(bytes, UserState.CHUNK_BYTES)]);
  }

  long input() {
    return input;
  }

  long output() {
    return output;
  }

  /**
   * Fills the input, and spoils the output, so that an earlier result cannot pass for a new one.
   */
  void prepare(Workload workload, int rank) {
    ElementType type = workload.type();
    if (type != inputType) {
      type.fill(expected, new Op.Part(0, 0, bytes / type.bytes(), rank, 1));
      for (long done = 0; done < bytes; done += expected.byteSize()) {
        user.write(input + done, expected.asSlice(0, Math.min(expected.byteSize(), bytes - done)));
      }
      inputType = type;
    }
    user.spoil(output, workload.bytes());
  }

  /** Checks every element of the result. */
  void verify(Workload workload, int rank, int ranks) {
    int size = workload.type().bytes();
    for (Op.Part part : workload.op().result(rank, ranks, workload.count())) {
      long end = (part.to() + part.count()) * size;
      long chunk = Math.min(expected.byteSize(), part.count() * size);
      workload.type().fill(expected.asSlice(0, chunk), part);
      for (long at = part.to() * size; at < end; at += chunk) {
        long length = Math.min(chunk, end - at);
        long wrong = user.read(output + at, length).mismatch(expected.asSlice(0, length));
        if (wrong >= 0) {
          throw new MusterException(
              Result.INTERNAL_ERROR,
              "checking the " + workload,
              "element " + (at + wrong) / size + " is wrong on rank " + rank,
              "Run `muster doctor`, and report this if it finds nothing.");
        }
      }
    }
  }
}
