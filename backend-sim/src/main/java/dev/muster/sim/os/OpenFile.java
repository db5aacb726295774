package dev.muster.sim.os;

import dev.muster.platform.Descriptors;
import dev.muster.sim.sched.WaitQueue;

/** What descriptors refer to. It lives while a descriptor, a message or a mapping has it. */
public abstract class OpenFile {
  /** Those who poll it. */
  final WaitQueue pollers = new WaitQueue();

  private int references;

  /** What it is, in a word or two. */
  protected abstract String describe();

  /** Runs when the last reference goes. */
  protected abstract void closed();

  /** Which of the wanted events are ready. */
  int ready(int wanted) {
    return wanted & (Descriptors.READABLE | Descriptors.WRITABLE);
  }

  final void retain() {
    references++;
  }

  final void release() {
    if (--references == 0) {
      closed();
    }
  }
}
