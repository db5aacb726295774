package dev.muster.core.window;

import dev.muster.SharedObject;
import dev.muster.core.context.NodeRanks;
import dev.muster.core.control.Activity;
import dev.muster.core.control.Waits;
import dev.muster.core.support.Deadline;
import dev.muster.platform.Words;
import java.time.Duration;
import java.util.Optional;
import java.util.function.LongPredicate;

/**
 * Semaphores of one word each: the count, and below it the index of the rank that lowered it last.
 * A wait on a {@code sem_t} could not be ended by the job's failure, nor say whose fault it is.
 */
final class SharedSemaphores extends NamedObject implements SharedObject.Semaphores {
  private static final int BYTES = 32;
  private static final long ONE = 1 << 8;
  private static final long TAKER = ONE - 1;
  private static final String WAITING = "waiting for a semaphore";

  private final Words words;

  SharedSemaphores(NodeCalls node, String name, long bytes) {
    super(node, name, bytes, "semaphores", BYTES);
    this.words = node.platform().words();
  }

  @Override
  public void acquire(long index) {
    var _ = call(WAITING, index, word -> take(word, Optional.empty()));
  }

  @Override
  public boolean tryAcquire(long index, Duration timeout) {
    Deadline deadline = node.context().after(timeout);
    return call(WAITING, index, word -> take(word, Optional.of(deadline)));
  }

  @Override
  public void release(long index) {
    var _ = call("releasing a semaphore", index, this::raise);
  }

  @Override
  void prepare(long address) {
    for (long index = 0; index < length(); index++) {
      words.store(address + index * BYTES, ONE);
    }
  }

  private boolean call(String step, long index, LongPredicate work) {
    Open memory = requireOpen();
    long word = memory.address() + offsetOf(index);
    return node.calls().call(step, () -> require(memory), () -> work.test(word));
  }

  private boolean raise(long word) {
    long seen;
    do {
      seen = words.load(word);
    } while (!words.compareAndSet(word, seen, seen + ONE));
    return true;
  }

  private boolean take(long word, Optional<Deadline> deadline) {
    Waits waits = node.resources().waits();
    NodeRanks ranks = node.context().node();
    while (!tryTake(word)) {
      if (deadline.filter(Deadline::hasPassed).isPresent()) {
        waits.end();
        return false;
      }
      boolean alone =
          node.size() > 1
              && ranks.ranks().stream()
                  .allMatch(
                      rank -> rank == node.context().rank() || node.departures().hasClosed(rank));
      long seen = words.load(word);
      int awaited = awaited((int) (seen & TAKER));
      if (seen < ONE && alone && deadline.isEmpty()) {
        throw node.barrier().closedTooSoon(awaited);
      } else if (seen < ONE) {
        int rank = awaited == node.index() ? Activity.DEVICE : ranks.rankOf(awaited);
        var _ =
            waits.forChange(
                word, seen, rank, deadline.map(Deadline::remainingNanos).orElse(Long.MAX_VALUE));
      }
    }
    waits.end();
    return true;
  }

  /** A rank that lowered the count last itself waits for any peer, so the next stands for all. */
  private int awaited(int taker) {
    return taker == node.index() ? (taker + 1) % node.size() : taker;
  }

  private boolean tryTake(long word) {
    for (long seen = words.load(word); seen >= ONE; seen = words.load(word)) {
      if (words.compareAndSet(word, seen, ((seen - ONE) & ~TAKER) | node.index())) {
        return true;
      }
    }
    return false;
  }
}
