package dev.muster.core.schedule;

/** Where peers can use this rank's memory in place. */
public interface Reach {
  /** No memory can be used in place. */
  static Reach none() {
    return (_, _, _) -> 0;
  }

  /** The address at which a peer reaches a range, or 0 if it cannot. */
  long of(int peer, long address, long bytes);
}
