package dev.muster.core.bootstrap;

import dev.muster.MusterException;
import dev.muster.core.context.JoinContext;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Interrupts;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Poller;
import java.util.List;
import java.util.Optional;

/** Polling on the program's own thread. A poll is deaf to interrupts, so each one is short. */
final class Slices {
  private Slices() {}

  /** The end of the next poll. An interrupt is thrown, and stays set. */
  static Deadline of(JoinContext context, Deadline deadline, String step) {
    try {
      context.platform().tasks().sleep(0);
    } catch (InterruptedException e) {
      Interrupts.restore();
      throw new MusterException(Failures.cancelled(context.rank(), step, "interrupted"), e);
    }
    return deadline.orSooner(context.after(JoinContext.TICK));
  }

  /** A channel's next message, unless the channel ends or the time is up. */
  static Optional<Message> next(
      JoinContext context, Channel channel, Deadline deadline, Poller poller, String step) {
    Message message = channel.next();
    while (message == null && !channel.hasEnded() && !deadline.hasPassed()) {
      poller.exchange(List.of(channel), of(context, deadline, step).remainingNanos());
      message = channel.next();
    }
    return Optional.ofNullable(message);
  }
}
