package dev.muster.grid;

/** One of a position's two sides along an axis. Each has one neighbour beyond it. */
public record Face(int axis, Side side) {
  /** Which way a face looks. */
  public enum Side {
    /** Towards the coordinate before. */
    LOWER,
    /** Towards the coordinate after. */
    UPPER;

    /** -1 or 1. */
    public int step() {
      return this == LOWER ? -1 : 1;
    }
  }

  /** The face towards the coordinate before. */
  public static Face lower(int axis) {
    return new Face(axis, Side.LOWER);
  }

  /** The face towards the coordinate after. */
  public static Face upper(int axis) {
    return new Face(axis, Side.UPPER);
  }

  /** The other face on this axis: the one of the neighbour's that touches this one. */
  public Face opposite() {
    return side == Side.LOWER ? upper(axis) : lower(axis);
  }
}
