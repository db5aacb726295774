package dev.muster.sim.memory;

import dev.muster.platform.internal.Reduction;
import java.lang.foreign.MemorySegment;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Runs a {@link Reduction} on memory that has no segments, by reading and writing copies of it. */
public final class Staged implements Reduction.Addresses {
  private final BiConsumer<Long, MemorySegment> read;
  private final BiConsumer<Long, MemorySegment> write;
  private @Nullable MemorySegment unwritten;
  private long target;
  private int alignment;

  private Staged(BiConsumer<Long, MemorySegment> read, BiConsumer<Long, MemorySegment> write) {
    this.read = read;
    this.write = write;
  }

  public static void run(
      Reduction reduction,
      BiConsumer<Long, MemorySegment> read,
      BiConsumer<Long, MemorySegment> write) {
    Staged staged = new Staged(read, write);
    staged.alignment = reduction.alignment();
    reduction.run(staged);
    staged.flush();
  }

  @Override
  public MemorySegment segment(long address, long bytes, boolean written) {
    flush();
    BadAccess.checkAligned(address, alignment);
    MemorySegment copy = MemorySegment.ofArray(new byte[(int) bytes]);
    if (written) {
      unwritten = copy;
      target = address;
    } else {
      read.accept(address, copy);
    }
    return copy;
  }

  @Override
  public long offset(long address) {
    return 0;
  }

  private void flush() {
    if (unwritten != null) {
      write.accept(target, unwritten);
      unwritten = null;
    }
  }
}
