package dev.muster.sim.process;

import dev.muster.sim.RealProcess;

/** Records where the call in progress was made. */
public final class CallSite {
  private CallSite() {}

  /** The calling thread's stack, or that of the real thread for which it stands. */
  public static Throwable here(String label) {
    return Thread.currentThread() instanceof RealProcess.Proxy proxy
        ? proxy.callSite(label)
        : new Throwable(label);
  }

  /** As {@link #here(String)}, for a stack that is labelled when it is reported. */
  public static Throwable here() {
    return here("");
  }
}
