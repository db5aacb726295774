package dev.muster.standin.wire;

/** What the simulator can have a program do. Each names its words. A failure is errno, negated. */
public enum ProgramOrder {
  /** End the call: its result. */
  RETURN,
  /** Set addresses aside, and give their start: a hint, their size. */
  RESERVE,
  /** Make a part of them ordinary memory: its address, its size. */
  UNPROTECT,
  /** Map the file that comes with the order: an address, a size. */
  MAP,
  /** Undo {@link #MAP}, and keep the addresses. */
  UNMAP,
  /** Keep the descriptor that comes with the order, and give its number. */
  KEEP_DESCRIPTOR,
  /** Give a function's address: a library's name, the function's. */
  FIND_FUNCTION,
  /** Give the record of a kernel or variable that nvcc's code registered: its host address. */
  FIND_SYMBOL,
  /** Start a thread that connects: a ticket. */
  START_THREAD,
  /** Call a function: its address, three arguments. */
  CALL,
  /** Have a thread send its stack and stop for good: its id. */
  SAMPLE;

  /** Its number on the wire. */
  @SuppressWarnings("EnumOrdinal") // The C is generated from these.
  public long number() {
    return ordinal();
  }
}
