package dev.muster.harness.junit;

/** How hard a {@link Simulated} test is tried. */
public enum Faults {
  /** No faults but those that the test injects, under many schedules. */
  NONE,
  /** Random schedules, with a few random faults in each. */
  RANDOM,
  /** Each fault at each call of each rank, second faults during clean-up, and {@link #RANDOM}. */
  EVERY_CALL,
  /** As {@link #EVERY_CALL}, but only at the calls that the test's code makes itself. */
  OWN_CALLS
}
