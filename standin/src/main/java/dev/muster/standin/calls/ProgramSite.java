package dev.muster.standin.calls;

import dev.muster.standin.client.NativeStack;

/** A place from which a program makes a call. */
public record ProgramSite(Entry entry, NativeStack stack) {
  /** The site in the form in which the simulator keeps stacks. */
  static final class Trace extends Throwable {
    private static final long serialVersionUID = 1;

    final transient ProgramSite site;

    /** Whether the call was the stand-in's own business, such as the runtime's context. */
    final boolean internal;

    Trace(String label, ProgramSite site, boolean internal) {
      super(label, null, false, false);
      this.site = site;
      this.internal = internal;
    }

    @Override
    public StackTraceElement[] getStackTrace() {
      return site.stack.toElements();
    }
  }
}
