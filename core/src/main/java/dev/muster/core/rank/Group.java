package dev.muster.core.rank;

import dev.muster.Communicator;
import dev.muster.core.collective.Call;
import dev.muster.core.control.Job;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Lets one thread enqueue operations on several ranks that would wait for each other: it takes each
 * rank as far as it can go without waiting, and then the next.
 */
public final class Group {
  private static final String STEP = "enqueuing a group";

  /** One rank's operations. Its room is used again by the next group. */
  static final class Queue {
    private final StreamCalls rank;
    private final List<String> steps = new ArrayList<>();
    private final List<Call> calls = new ArrayList<>();
    private long[] streams = new long[1];
    private int next;
    private boolean started;

    private Queue(StreamCalls rank) {
      this.rank = rank;
    }

    void add(String step, Call call, long stream) {
      if (calls.size() == streams.length) {
        streams = Arrays.copyOf(streams, 2 * streams.length);
      }
      streams[calls.size()] = stream;
      steps.add(step);
      calls.add(call);
    }

    private void clear() {
      steps.clear();
      calls.clear();
      next = 0;
      started = false;
    }

    /** Whether it got any further. */
    private boolean advance() {
      Job job = rank.session().job();
      long before = rank.inNode().progress();
      try {
        for (; next < calls.size(); next++, started = false) {
          job.noticeMismatch();
          job.throwIfFailed();
          if (!started) {
            started = true;
            rank.begin(steps.get(next), calls.get(next));
            rank.inNode().start(calls.get(next), streams[next]);
          }
          if (!rank.inNode().advance(false)) {
            break;
          }
          rank.session().exchange().end();
        }
      } catch (RuntimeException e) {
        throw job.fail(e);
      }
      return rank.inNode().progress() != before;
    }
  }

  private final List<Communicator> ranks;
  private final List<Queue> queues = new ArrayList<>();

  /** For the communicators that this list will hold by the first {@link #run}. */
  public Group(List<Communicator> ranks) {
    this.ranks = ranks;
  }

  /** Collects what the body enqueues on each rank, and then enqueues it. */
  public void run(Consumer<Communicator> body) {
    while (queues.size() < ranks.size()) {
      queues.add(new Queue((StreamCalls) ranks.get(queues.size())));
    }
    queues.getFirst().rank.refuseInGroup(STEP);
    collect(body);
    int entered = 0;
    try {
      for (; entered < queues.size(); entered++) {
        queues.get(entered).rank.session().enter(STEP);
      }
      for (Queue waiter = unfinished(); waiter != null; waiter = unfinished()) {
        if (!advance() && unfinished() != null) {
          waiter.rank.session().waits().until(() -> advance() || unfinished() == null);
        }
      }
    } finally {
      for (int i = 0; i < entered; i++) {
        queues.get(i).rank.session().exit();
      }
    }
  }

  private void collect(Consumer<Communicator> body) {
    try {
      for (int i = 0; i < queues.size(); i++) {
        queues.get(i).clear();
        queues.get(i).rank.holdIn(queues.get(i));
      }
      for (int i = 0; i < ranks.size(); i++) {
        body.accept(ranks.get(i));
      }
    } finally {
      for (int i = 0; i < queues.size(); i++) {
        queues.get(i).rank.holdIn(null);
      }
    }
  }

  private boolean advance() {
    boolean further = false;
    for (int i = 0; i < queues.size(); i++) {
      further |= queues.get(i).advance();
    }
    return further;
  }

  private @Nullable Queue unfinished() {
    for (int i = 0; i < queues.size(); i++) {
      if (queues.get(i).next < queues.get(i).calls.size()) {
        return queues.get(i);
      }
    }
    return null;
  }
}
