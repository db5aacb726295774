package dev.muster.core.window;

import dev.muster.SharedObject;
import dev.muster.core.control.Job;
import dev.muster.core.support.Deadline;
import dev.muster.platform.Words;
import java.time.Duration;
import java.util.Optional;
import java.util.function.LongPredicate;
import java.util.stream.IntStream;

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

  SharedSemaphores(Party party, String name, long bytes) {
    super(party, name, bytes, "semaphores", BYTES);
    this.words = party.platform().words();
  }

  @Override
  public void acquire(long index) {
    var _ = call(WAITING, index, word -> take(word, Optional.empty()));
  }

  @Override
  public boolean tryAcquire(long index, Duration timeout) {
    Deadline deadline = party.job().after(timeout);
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
    return party.call(step, () -> require(memory), () -> work.test(word));
  }

  private boolean raise(long word) {
    long seen;
    do {
      seen = words.load(word);
    } while (!words.compareAndSet(word, seen, seen + ONE));
    return true;
  }

  private boolean take(long word, Optional<Deadline> deadline) {
    if (tryTake(word)) {
      return true;
    }
    Job job = party.job();
    long alarm = job.board().address() + job.board().status(job.rank());
    boolean[] taken = {false};
    party
        .holdings()
        .waits()
        .inSlices(
            slice -> {
              boolean alone =
                  party.size() > 1
                      && IntStream.range(0, party.size())
                          .allMatch(peer -> peer == job.rank() || job.pairings().hasLeft(peer));
              long seen = words.load(word);
              if (seen < ONE) {
                int awaited = awaited((int) (seen & TAKER));
                if (alone && deadline.isEmpty()) {
                  throw job.pairings().leftTooSoon(awaited);
                }
                job.pairings().await(awaited);
                var _ =
                    words.awaitChange(
                        word,
                        seen,
                        alarm,
                        Math.min(slice, deadline.map(Deadline::remainingNanos).orElse(slice)));
              }
              taken[0] = tryTake(word);
              return taken[0] || deadline.filter(Deadline::hasPassed).isPresent();
            });
    job.pairings().stopAwaiting();
    return taken[0];
  }

  /** A rank that lowered the count last itself waits for any peer, so the next stands for all. */
  private int awaited(int taker) {
    return taker == party.index() ? (taker + 1) % party.size() : taker;
  }

  private boolean tryTake(long word) {
    for (long seen = words.load(word); seen >= ONE; seen = words.load(word)) {
      if (words.compareAndSet(word, seen, ((seen - ONE) & ~TAKER) | party.index())) {
        return true;
      }
    }
    return false;
  }
}
