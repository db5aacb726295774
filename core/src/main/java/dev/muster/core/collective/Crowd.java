package dev.muster.core.collective;

import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.core.plan.Turns;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.Words;
import java.util.List;

/**
 * Where ranks that share a context meet on the host, through words on the board.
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

  /** About as long as a launch holds the driver's lock. */
  private static final long STAGGER_NANOS = 1_100;

  private static final int MOST_STAGGERED = 10;

  private final Job job;
  private final Waits waits;
  private final Words words;
  private final Turns turns;
  private final int[] members;
  private final int[] contexts;
  private final long[] streams;
  private final long[] pairMeetings;
  private final Runnable checkOrder = this::checkOrder;
  private long meetings;
  private boolean greeted;

  Crowd(Job job, Waits waits, Turns turns) {
    this.job = job;
    this.waits = waits;
    this.words = job.platform().words();
    this.turns = turns;
    this.members = new int[turns.crowd().size()];
    this.contexts = new int[members.length];
    for (int i = 0; i < members.length; i++) {
      members[i] = turns.crowd().get(i);
      contexts[i] = turns.contexts().get(members[i]);
    }
    this.streams = new long[members.length];
    this.pairMeetings = new long[job.size()];
  }

  boolean isGreeting() {
    return greeted;
  }

  /** Meets at the start of a collective, and says whether all have come. */
  boolean greet(long signature, long stream, boolean mayWait) {
    if (isEmpty()) {
      return true;
    } else if (!greeted) {
      words.store(word(job.rank(), STREAM), stream);
      words.store(word(job.rank(), SIGNATURE), signature);
      greeted = arrive(1);
    }
    if (!haveAllCome(mayWait)) {
      return false;
    }
    greeted = false;
    for (int i = 0; i < members.length; i++) {
      if (words.load(word(members[i], SIGNATURE)) != signature) {
        throw job.mismatch();
      }
      streams[i] = words.load(word(members[i], STREAM));
    }
    return true;
  }

  /** Whether kernels may spin, after a greeting if all take part. All get one answer. */
  boolean maySpin(Program.Party party) {
    return !turns.neverSpin()
        && (isEmpty() || (party == Program.Party.ALL && streamsAreIndependent()));
  }

  /** Whether each rank's work can wait without holding up another's, in whatever order it came. */
  boolean mayReplay(Program.Party party) {
    return !turns.tooFewQueues() && (party != Program.Party.ALL || streamsAreIndependent());
  }

  /** Adds a meeting of all members, which counts as {@code times} meetings. */
  void addMeeting(List<Action> actions, int times) {
    if (!isEmpty() && times > 0) {
      actions.add(_ -> arrive(times));
      actions.add(this::haveAllCome);
    }
  }

  /**
   * Adds a pause that grows with the rank's place in its context. Ranks leave a meeting at once,
   * and launches that collide on the driver's lock put each other to sleep.
   */
  void addStagger(List<Action> actions) {
    long nanos = Math.min(turns.place(job.rank()), MOST_STAGGERED) * STAGGER_NANOS;
    if (nanos > 0) {
      actions.add(mayWait -> !mayWait || pause(nanos));
    }
  }

  /** Adds a meeting with each of some ranks. */
  void addMeeting(List<Action> actions, int[] peers) {
    addArrival(actions, peers);
    for (int peer : among(peers)) {
      long count = job.board().pairMeetings(/* rank= */ peer, /* peer= */ job.rank());
      actions.add(mayWait -> reaches(count, pairMeetings[peer], mayWait, () -> {}));
    }
  }

  /** Adds only this rank's coming to a meeting with each of some ranks. */
  void addArrival(List<Action> actions, int[] peers) {
    for (int peer : among(peers)) {
      long count = job.board().address() + job.board().pairMeetings(job.rank(), peer);
      actions.add(
          _ -> {
            words.store(count, ++pairMeetings[peer]);
            return true;
          });
    }
  }

  private int[] among(int[] peers) {
    return isEmpty() ? new int[0] : peers;
  }

  boolean isEmpty() {
    return members.length < 2;
  }

  private boolean pause(long nanos) {
    try {
      job.platform().tasks().sleep(nanos);
    } catch (InterruptedException e) {
      Interrupts.restore();
    }
    return true;
  }

  private boolean arrive(int times) {
    meetings += times;
    words.store(word(job.rank(), COUNT), meetings);
    return true;
  }

  private boolean haveAllCome(boolean mayWait) {
    for (int member : members) {
      if (member != job.rank()
          && !reaches(job.board().meeting(member) + COUNT, meetings, mayWait, checkOrder)) {
        checkOrder();
        return false;
      }
    }
    return true;
  }

  private boolean reaches(long offset, long wanted, boolean mayWait, Runnable meanwhile) {
    long count = words.load(job.board().address() + offset);
    while (mayWait && count < wanted) {
      count = waits.forChange(offset, count, meanwhile);
    }
    return count >= wanted;
  }

  /** A member that has gone to a transfer with this rank instead will never come. */
  private void checkOrder() {
    for (int member : members) {
      if (job.pairings().isAhead(member, job.rank())
          && words.load(word(member, COUNT)) < meetings) {
        throw job.mismatch();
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
