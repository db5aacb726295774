package dev.muster.core.collective;

/** How an operation is enqueued. */
enum Mode {
  /** Kernels wait for peers. */
  SPINNING(true, false),
  /** The stream waits between kernels, or the thread of a CPU rank does. */
  HOLDING(false, false),
  CAPTURED_SPINNING(true, true),
  CAPTURED_HOLDING(false, true);

  final boolean spins;
  final boolean captured;

  Mode(boolean spins, boolean captured) {
    this.spins = spins;
    this.captured = captured;
  }

  static Mode of(boolean spins, boolean captured) {
    if (captured) {
      return spins ? CAPTURED_SPINNING : CAPTURED_HOLDING;
    }
    return spins ? SPINNING : HOLDING;
  }
}
