package dev.muster.core.collective;

import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.core.plan.Turns;
import dev.muster.platform.Words;

/**
 * Where ranks that share GPUs meet on the host, through words on the board.
 *
 * <p>Streams of one context share a few hardware queues, and work that waits holds up all behind
 * it. Meeting orders the enqueuing so that nothing ever waits for work that is behind it.
 */
final class Crowd {
  private static final int COUNT = 0;
  private static final int STREAM = 8;
  private static final int SIGNATURE = 16;

  /** The legacy default stream's two handles, and the per-thread default's, are 0 to 2. */
  private static final long LAST_DEFAULT_STREAM = 2;

  private final Job job;
  private final Waits waits;
  private final Words words;
  private final Turns turns;
  private final int[] members;
  private final int[] contexts;
  private final long[] streams;
  private long meetings;

  Crowd(Job job, Waits waits, Turns turns) {
    this.job = job;
    this.waits = waits;
    this.words = job.platform().words();
    this.turns = turns;
    this.members = turns.crowd().stream().mapToInt(Integer::intValue).toArray();
    this.contexts = turns.crowd().stream().mapToInt(turns.contexts()::get).toArray();
    this.streams = new long[members.length];
  }

  /** Meets at the start of a collective, and says whether kernels may spin. All get one answer. */
  boolean maySpin(int signature, long stream) {
    if (members.length < 2) {
      return !turns.neverSpin();
    }
    words.store(word(job.rank(), STREAM), stream);
    words.store(word(job.rank(), SIGNATURE), signature);
    meet(1);
    for (int i = 0; i < members.length; i++) {
      if (words.load(word(members[i], SIGNATURE)) != signature) {
        job.failWithMismatch();
        throw job.exception();
      }
      streams[i] = words.load(word(members[i], STREAM));
    }
    return !turns.neverSpin() && streamsAreIndependent();
  }

  /** Waits until every member has come as far: it counts this as {@code times} meetings. */
  void meet(int times) {
    if (members.length < 2 || times == 0) {
      return;
    }
    meetings += times;
    words.store(word(job.rank(), COUNT), meetings);
    for (int member : members) {
      long count = member == job.rank() ? meetings : words.load(word(member, COUNT));
      while (count < meetings) {
        count = waits.forChange(job.board().meeting(member) + COUNT, count, () -> {});
      }
    }
  }

  private boolean streamsAreIndependent() {
    for (int i = 0; i < members.length; i++) {
      for (int j = 0; j < members.length; j++) {
        boolean isDefault = Long.compareUnsigned(streams[i], LAST_DEFAULT_STREAM) <= 0;
        if (i != j && contexts[i] == contexts[j] && (streams[i] == streams[j] || isDefault)) {
          return false;
        }
      }
    }
    return true;
  }

  private long word(int rank, int offset) {
    return job.board().address() + job.board().meeting(rank) + offset;
  }
}
