package dev.muster.sim.gpu;

import dev.muster.sim.process.Account;

/** Something that goes when its context does. */
interface Owned {
  /** Its line in the process's account. */
  Account.Entry entry();

  /** Takes it out of the driver's tables, and gives back what it took. */
  void destroy();
}
