package dev.muster.conformance.rules;

import dev.muster.WindowOptions;
import dev.muster.grid.Extents;
import dev.muster.grid.Face;
import dev.muster.grid.Grid;
import dev.muster.grid.Halo;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A periodic 3-D stencil on integers. Each of a site's neighbours has a weight of its own, so a
 * face that is late, or comes from the wrong side, changes the result.
 */
final class Lattice {
  private static final Extents PART = Extents.of(2, 3, 5);
  private static final int STEPS = 4;

  private Lattice() {}

  /** Runs this rank's part, and holds it to a run of the whole that exchanges nothing. */
  static void check(Grid grid, WindowOptions options) {
    Extents whole =
        Extents.of(
            IntStream.range(0, 3)
                .map(axis -> PART.along(axis) * grid.extents().along(axis))
                .toArray());
    int[] sites =
        IntStream.range(0, PART.volume()).map(site -> inWhole(grid, whole, site)).toArray();
    int[] part = sites.clone();
    long[] faceBytes =
        IntStream.range(0, 3)
            .mapToLong(axis -> (long) Integer.BYTES * PART.volume() / PART.along(axis))
            .toArray();
    try (Halo halo = grid.halo(options, faceBytes)) {
      for (int step = 0; step < STEPS; step++) {
        part = step(part, grid.faces(), halo);
      }
    }
    int[] expected = alone(whole, grid.faces());
    Expect.equal(
        "the part at " + grid.coordinates(),
        part,
        Arrays.stream(sites).map(site -> expected[site]).toArray());
  }

  private static int[] step(int[] part, List<Face> faces, Halo halo) {
    for (Face face : faces) {
      halo.write(
          face, MemorySegment.ofArray(Arrays.stream(edge(face)).map(site -> part[site]).toArray()));
    }
    halo.start();
    int[] next = new int[part.length];
    for (Face face : faces) {
      IntStream.range(0, part.length)
          .filter(site -> !isOn(face, site))
          .forEach(site -> next[site] += weight(face) * part[PART.neighbourOf(site, face)]);
    }
    halo.await();
    for (Face face : faces) {
      int[] edge = edge(face);
      int[] beyond = new int[edge.length];
      halo.read(face, MemorySegment.ofArray(beyond));
      for (int i = 0; i < edge.length; i++) {
        next[edge[i]] += weight(face) * beyond[i];
      }
    }
    return next;
  }

  private static int[] alone(Extents whole, List<Face> faces) {
    int[] values = IntStream.range(0, whole.volume()).toArray();
    for (int step = 0; step < STEPS; step++) {
      int[] before = values;
      values =
          IntStream.range(0, before.length)
              .map(
                  site ->
                      faces.stream()
                          .mapToInt(face -> weight(face) * before[whole.neighbourOf(site, face)])
                          .sum())
              .toArray();
    }
    return values;
  }

  private static int inWhole(Grid grid, Extents whole, int site) {
    return whole.indexOf(
        IntStream.range(0, 3)
            .mapToObj(
                axis ->
                    grid.coordinates().get(axis) * PART.along(axis)
                        + PART.coordinatesOf(site).get(axis))
            .toList());
  }

  private static int[] edge(Face face) {
    return IntStream.range(0, PART.volume()).filter(site -> isOn(face, site)).toArray();
  }

  private static boolean isOn(Face face, int site) {
    return PART.coordinatesOf(site).get(face.axis())
        == (face.side() == Face.Side.LOWER ? 0 : PART.along(face.axis()) - 1);
  }

  private static int weight(Face face) {
    return 4 * face.axis() + face.side().step() + 4;
  }
}
