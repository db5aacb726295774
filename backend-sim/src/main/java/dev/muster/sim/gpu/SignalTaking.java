package dev.muster.sim.gpu;

import java.util.List;

/** A wait that then resets its words, and stores a ticket. */
final class SignalTaking extends WordWait {
  private final List<Long> words;
  private final long done;
  private final long ticket;
  private final Races.Watch watch;
  private boolean taken;

  SignalTaking(SimStream stream, List<Long> words, long done, long ticket) {
    super(stream, words);
    this.words = words;
    this.done = done;
    this.ticket = ticket;
    this.watch = context.session.devices.races.follow(stream, done);
  }

  /** The stream turns idle one step after the ticket, as it does for a kernel. */
  @Override
  boolean advance() {
    if (taken || !super.advance()) {
      return taken;
    }
    watch.begin();
    for (long word : words) {
      context.bus.setInt(word, 0);
      watch.acquire(context.bus.word(word, 8));
    }
    watch.end();
    context.bus.setLong(done, ticket);
    taken = true;
    return false;
  }
}
