package dev.muster.sim.gpu;

import java.util.List;

/** A wait that then resets its words, and stores a ticket. */
final class SignalTaking extends WordWait {
  private final List<Long> words;
  private final long done;
  private final long ticket;

  private boolean taken;

  SignalTaking(SimStream stream, List<Long> words, long done, long ticket) {
    super(stream, words);
    this.words = words;
    this.done = done;
    this.ticket = ticket;
  }

  /** The stream turns idle one step after the ticket, as it does for a kernel. */
  @Override
  boolean advance() {
    if (taken || !super.advance()) {
      return taken;
    }

    for (long word : words) {
      context.bus.setInt(word, 0);
    }
    context.bus.release(timeline(), done);
    context.bus.setLong(done, ticket);
    taken = true;
    return false;
  }
}
