package com.example.stencil;

import dev.muster.grid.Face;
import dev.muster.grid.Grid;
import dev.muster.grid.Halo;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A seven-point stencil, with a box of cells for each rank. It knows no backend: on a GPU's rank
 * the faces travel through device memory, and the arithmetic stays in Java.
 */
public final class Stencil {
  private static final int[] SIDES = {8, 10, 12};
  private static final int[] ORIGIN = {0, 0, 0};

  @SuppressWarnings("ArrayRecordComponent") // Never compared, and never let out.
  private record Border(Face face, int[] edge, int[] ghosts) {}

  private Stencil() {}

  /** This rank's cells after so many steps. */
  public static double[] run(Grid grid, int steps) {
    Box box = new Box(SIDES, corner(grid));
    List<Border> borders = borders(box, grid);
    long[] faceBytes =
        IntStream.range(0, 3)
            .mapToLong(axis -> (long) Double.BYTES * box.edge(Face.lower(axis)).length)
            .toArray();
    try (Halo halo = grid.halo(faceBytes)) {
      for (int step = 0; step < steps; step++) {
        borders.forEach(
            border -> halo.write(border.face, MemorySegment.ofArray(box.get(border.edge))));
        halo.start();
        box.beginStep();
        halo.await();
        for (Border border : borders) {
          double[] beyond = new double[border.ghosts.length];
          halo.read(border.face, MemorySegment.ofArray(beyond));
          box.set(border.ghosts, beyond);
        }
        box.finishStep();
      }
    }
    return box.values(ORIGIN, SIDES);
  }

  /** The same cells, as one rank works them out that has the whole and exchanges nothing. */
  public static double[] runAlone(Grid grid, int steps) {
    Box whole = new Box(timesSides(grid.extents().sizes()), ORIGIN);
    List<Border> borders = borders(whole, grid);
    for (int step = 0; step < steps; step++) {
      for (Border border : borders) {
        whole.set(
            border.ghosts,
            whole.get(borders.get(grid.faces().indexOf(border.face.opposite())).edge));
      }
      whole.beginStep();
      whole.finishStep();
    }
    return whole.values(corner(grid), SIDES);
  }

  private static List<Border> borders(Box box, Grid grid) {
    return grid.faces().stream()
        .map(face -> new Border(face, box.edge(face), box.ghosts(face)))
        .toList();
  }

  private static int[] corner(Grid grid) {
    return timesSides(grid.coordinates());
  }

  private static int[] timesSides(List<Integer> counts) {
    int[] cells = new int[SIDES.length];
    Arrays.setAll(cells, axis -> counts.get(axis) * SIDES[axis]);
    return cells;
  }
}
