package dev.muster.harness.probe;

/** How much a {@link Probe} records beyond its ledger. It changes nothing in the run. */
public enum Detail {
  /** Only what is held, and the call that acquired it. */
  LEDGER,
  /** Also the stacks with which the simulator shows a violation. */
  VIOLATIONS,
  /** Also every call. */
  CALLS,
  /** Also the stack of every acquisition. */
  STACKS
}
