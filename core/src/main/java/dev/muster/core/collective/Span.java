package dev.muster.core.collective;

/** Some of an operand's bytes. */
record Span(long start, long bytes) {
  /** What the kernel needs to move data at full speed. */
  static final int ALIGNMENT = 16;

  /** How many chunks hold that many bytes. Even none take a round, in which ranks compare calls. */
  static long chunks(long total, long chunkBytes) {
    return Math.max(1, Math.ceilDiv(total, chunkBytes));
  }

  static Span chunk(long total, long chunkBytes, long index) {
    return new Span(index * chunkBytes, Math.min(chunkBytes, total - index * chunkBytes));
  }

  /** One rank's share. The last ones may be short or empty. */
  Span slice(int owner, int ranks) {
    long each = Math.ceilDiv(bytes, (long) ranks * ALIGNMENT) * ALIGNMENT;
    long offset = Math.min(bytes, owner * each);
    return new Span(start + offset, Math.min(each, bytes - offset));
  }
}
