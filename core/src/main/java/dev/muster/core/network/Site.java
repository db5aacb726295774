package dev.muster.core.network;

import dev.muster.core.control.Job;
import dev.muster.core.control.Waits;
import dev.muster.platform.Platform;

/** What a network needs of the rank that opens it. */
record Site(Job job, Waits waits, Mailbox mailbox) {
  /** As the communicator numbers it. */
  int rank() {
    return job.members().self();
  }

  Platform platform() {
    return job.platform();
  }
}
