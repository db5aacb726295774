package dev.muster.core.window;

import dev.muster.MusterException;
import dev.muster.Window;
import dev.muster.core.support.Guard;
import dev.muster.platform.Tasks;
import java.util.NavigableSet;
import java.util.TreeSet;

/**
 * Hands out offsets of a segment: blocks from the low end, and the heaps of views from the high
 * end, so that a view made by some ranks does not move the blocks of any. Thread-safe.
 */
final class Heap {
  private static final String STEP = "allocating in a window";

  private final Guard guard;
  private final long start;
  private final long end;
  private final NavigableSet<Long> ceded = new TreeSet<>();
  private long used;

  /** The heap from {@code start}, which is aligned, up to {@code end}. */
  Heap(Tasks tasks, long start, long end) {
    this.guard = new Guard(tasks);
    this.start = start;
    this.end = end;
    this.used = start;
  }

  long allocate(long bytes) {
    ArgumentErrors.checkSize(STEP, bytes, 0);
    return guard.get(
        () -> {
          if (bytes > available()) {
            throw full(STEP, bytes, available());
          }
          long offset = next();
          used = offset + bytes;
          return offset;
        });
  }

  static MusterException full(String step, long needed, long free) {
    return ArgumentErrors.argument(
        step,
        needed + " bytes are needed in the window's heap and " + free + " are free",
        "Reset the heap, close a view, or make a larger window.");
  }

  long available() {
    return guard.get(() -> limit() - next());
  }

  void reset() {
    guard.change(() -> used = start);
  }

  /** Where the next block would start. */
  long next() {
    return guard.get(
        () -> Math.min(limit(), Math.ceilDiv(used, Window.ALIGNMENT) * Window.ALIGNMENT));
  }

  /** Where the room for blocks ends. */
  long limit() {
    return guard.get(() -> ceded.isEmpty() ? end : ceded.first());
  }

  /** Gives up all from this offset, which is below the limit, while a scope lasts. */
  void cede(long from, MappingScope scope) {
    guard.change(() -> ceded.add(from));
    scope.atEnd(() -> guard.change(() -> ceded.remove(from)));
  }
}
