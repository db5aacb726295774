package com.example.stencil;

import dev.muster.grid.Face;
import java.util.stream.IntStream;

/** A box of cells, wrapped in one layer of ghost cells that mirror what lies beyond each face. */
final class Box {
  private static final double RATE = 0.125;

  private final int[] sides;
  private final int[] strides;
  private final int[] interior;
  private final int[] surface;
  private double[] now;
  private double[] next;

  /** A box of these sides, whose first cell is at {@code corner} in the whole. */
  Box(int[] sides, int[] corner) {
    this.sides = sides.clone();
    strides = new int[] {(sides[1] + 2) * (sides[2] + 2), sides[2] + 2, 1};
    now = new double[(sides[0] + 2) * strides[0]];
    next = new double[now.length];
    interior = cells().filter(cell -> depth(cell) > 1).toArray();
    surface = cells().filter(cell -> depth(cell) == 1).toArray();
    cells()
        .forEach(
            cell ->
                now[cell] =
                    initial(
                        corner[0] + at(cell, 0), corner[1] + at(cell, 1), corner[2] + at(cell, 2)));
  }

  /** The cells that touch a face. */
  int[] edge(Face face) {
    int layer = face.side() == Face.Side.LOWER ? 0 : sides[face.axis()] - 1;
    return IntStream.of(surface).filter(cell -> at(cell, face.axis()) == layer).toArray();
  }

  /** The ghosts beyond a face, in the order of its {@link #edge}. */
  int[] ghosts(Face face) {
    return IntStream.of(edge(face))
        .map(cell -> cell + face.side().step() * strides[face.axis()])
        .toArray();
  }

  double[] get(int[] cells) {
    return IntStream.of(cells).mapToDouble(cell -> now[cell]).toArray();
  }

  void set(int[] cells, double[] values) {
    for (int i = 0; i < cells.length; i++) {
      now[cells[i]] = values[i];
    }
  }

  /** The part of a step that needs no ghost. */
  void beginStep() {
    diffuse(interior);
  }

  /** The rest, once the ghosts have been set. */
  void finishStep() {
    diffuse(surface);
    double[] old = now;
    now = next;
    next = old;
  }

  /** The values from {@code corner} on, in a box of these sides. */
  double[] values(int[] corner, int[] within) {
    return get(
        cells()
            .filter(
                cell ->
                    IntStream.range(0, 3)
                        .allMatch(
                            axis ->
                                at(cell, axis) >= corner[axis]
                                    && at(cell, axis) < corner[axis] + within[axis]))
            .toArray());
  }

  private void diffuse(int[] cells) {
    for (int cell : cells) {
      double flow = 0;
      for (int stride : strides) {
        flow += now[cell - stride] + now[cell + stride] - 2 * now[cell];
      }
      next[cell] = now[cell] + RATE * flow;
    }
  }

  private IntStream cells() {
    return IntStream.range(0, now.length).filter(cell -> depth(cell) > 0);
  }

  /** 0 for a ghost, and 1 on the surface. */
  private int depth(int cell) {
    return IntStream.range(0, 3)
        .map(axis -> Math.min(at(cell, axis) + 1, sides[axis] - at(cell, axis)))
        .min()
        .orElseThrow();
  }

  private int at(int cell, int axis) {
    return cell / strides[axis] % (sides[axis] + 2) - 1;
  }

  /** Rough, and unlike along each axis, so that a misplaced face shows. */
  private static double initial(int x, int y, int z) {
    return (31 * x + 17 * y + 7 * z + x * y * z) % 101;
  }
}
