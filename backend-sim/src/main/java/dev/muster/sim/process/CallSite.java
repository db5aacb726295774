package dev.muster.sim.process;

import dev.muster.sim.RealProcess;

/**
 * The place of a call whose stack nobody asked for. Each one still stands for a call of its own.
 */
final class CallSite extends Throwable {
  private static final long serialVersionUID = 1;

  private CallSite(String label) {
    super(label, null, false, false);
  }

  /** The calling thread's stack if it is wanted, or that of the real thread for which it stands. */
  static Throwable here(String label, boolean withStack) {
    if (Thread.currentThread() instanceof RealProcess.Proxy proxy) {
      return proxy.callSite(label);
    }
    return withStack ? new Throwable(label) : new CallSite(label);
  }
}
