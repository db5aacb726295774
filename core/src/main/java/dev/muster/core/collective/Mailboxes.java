package dev.muster.core.collective;

import dev.muster.core.collective.SharedBuffers.Place;
import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.platform.Words;

/** Passes places from rank to rank on the host. Each direction of a pair has room for one. */
final class Mailboxes {
  /** A place as it last came. It is filled anew each time, so that nothing is allocated. */
  static final class Letter {
    long buffer;
    long offset;

    Place place() {
      return new Place(buffer, offset);
    }
  }

  private static final long EMPTY = 0;

  /** Added to a buffer's number, so that even that of nowhere differs from an empty box. */
  private static final long BIAS = 2;

  private final Job job;
  private final Waits waits;
  private final Words words;

  Mailboxes(Job job, Waits waits) {
    this.job = job;
    this.waits = waits;
    this.words = job.platform().words();
  }

  Action posting(int peer, Place place) {
    long box = job.board().mailbox(peer, job.rank());
    long address = job.board().address() + box;
    return mayWait -> {
      long unread = words.load(address);
      if (unread != EMPTY && mayWait) {
        unread = waits.forChange(box, unread);
      }
      if (unread == EMPTY) {
        words.store(address + Long.BYTES, place.offset());
        words.store(address, place.buffer() + BIAS);
      }
      return unread == EMPTY;
    };
  }

  Action taking(int peer, Letter letter) {
    long box = job.board().mailbox(job.rank(), peer);
    long address = job.board().address() + box;
    return mayWait -> {
      long posted = mayWait ? waits.forChange(box, EMPTY) : words.load(address);
      if (posted != EMPTY) {
        letter.buffer = posted - BIAS;
        letter.offset = words.load(address + Long.BYTES);
        words.store(address, EMPTY);
      }
      return posted != EMPTY;
    };
  }
}
