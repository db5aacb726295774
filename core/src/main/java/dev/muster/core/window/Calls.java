package dev.muster.core.window;

/** How a node's calls take turns with the others on their communicator. */
public interface Calls {
  /** Claims the communicator for one call, or throws {@code INVALID_USAGE}. */
  void enter(String step);

  boolean tryEnter();

  void exit();

  /** Says, during a call, that memory is about to go, into which remembered calls may point. */
  void forgetOperands();
}
