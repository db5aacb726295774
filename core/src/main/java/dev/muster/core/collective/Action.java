package dev.muster.core.collective;

/** One thing that the calling thread does for an operation. It can be done again for the next. */
interface Action {
  /** Whether it is done. Unless it may wait, it may have to be tried again. */
  boolean attempt(boolean mayWait);
}
