package dev.muster;

/** How a collective combines elements. */
public enum ReduceOp {
  /** Adds them in the order of ranks, so that every rank and every run gets the same bits. */
  SUM
}
