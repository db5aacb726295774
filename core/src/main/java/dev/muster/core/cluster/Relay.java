package dev.muster.core.cluster;

import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.support.Deadline;
import dev.muster.platform.PlatformException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Passes the job's failure to the neighbours, once the tree carries data. Closing with bytes
 * unread, or before the last have come, resets the connection and drops what is still to be
 * delivered, and the neighbour would blame this rank. So each gets a moment to answer with the
 * failure, or to hang up.
 */
record Relay(Branches branches) {
  /** How long a failure may queue behind other data. Close waits longer. */
  private static final Duration SENDING_TIME = Duration.ofSeconds(3);

  void run() {
    Job job = branches.job;
    List<Channel> unanswered = new ArrayList<>(branches.all().values());
    Deadline sent = job.after(SENDING_TIME);
    Deadline answered = job.after(Job.ANSWER_TIME);
    for (Channel channel : unanswered) {
      // Where sending is slow to fail, the last would hear of nothing long after the first.
      if (!answered.hasPassed()) {
        channel.trySend(branches.failed());
      }
    }
    while (true) {
      unanswered.removeIf(this::closeIfAnswered);
      if (unanswered.stream().anyMatch(Channel::hasUnsent)) {
        answered = job.after(Job.ANSWER_TIME).orSooner(sent);
      }
      if (unanswered.isEmpty() || answered.hasPassed()) {
        return;
      }
      try {
        branches.poller.exchange(unanswered, answered.remainingNanos());
      } catch (PlatformException e) {
        job.log().info("while passing on a failure: " + e.getMessage());
      }
    }
  }

  private boolean closeIfAnswered(Channel channel) {
    Message message = channel.next();
    while (message != null && !(message instanceof Message.Failed)) {
      message = channel.next();
    }
    boolean answered = message != null || channel.hasEnded();
    if (answered) {
      branches.owner.release(channel::close);
    }
    return answered;
  }
}
