package dev.muster.grid;

import dev.muster.Result;
import dev.muster.Window;
import java.util.Arrays;

/**
 * Where faces lie in a rank's segment. Each has one outgoing slot and two incoming ones, which take
 * turns: a neighbour may be one exchange ahead, but cannot be two.
 */
final class Slots {
  private static final long MAX_FACE_BYTES = 1L << 40;
  private static final int PER_FACE = 3;

  private final Extents extents;
  private final long[] bytes;
  private final long[] starts;

  Slots(Extents extents, long[] faceBytes) {
    if (faceBytes.length != extents.axes()
        || Arrays.stream(faceBytes).anyMatch(size -> size < 0 || size > MAX_FACE_BYTES)) {
      throw Problems.misuse(
          Result.INVALID_ARGUMENT,
          "the grid " + extents + " cannot have " + describe(faceBytes),
          "Give one size for each axis, from 0 to 2^40 bytes.");
    }
    this.extents = extents;
    this.bytes = faceBytes;
    this.starts = new long[bytes.length + 1];
    for (int axis = 0; axis < bytes.length; axis++) {
      starts[axis + 1] = starts[axis] + 2 * PER_FACE * padded(axis);
    }
  }

  static String describe(long[] faceBytes) {
    return faceBytes.length > Extents.MAX_AXES
        ? "faces on " + faceBytes.length + " axes"
        : "faces of " + Arrays.toString(faceBytes) + " bytes";
  }

  long windowBytes() {
    return Math.max(1, starts[bytes.length]);
  }

  long bytes(Face face) {
    var _ = extents.along(face.axis());
    return bytes[face.axis()];
  }

  long outgoing(Face face) {
    return slot(face, 0);
  }

  long incoming(Face face, long exchange) {
    return slot(face, 1 + exchange % 2);
  }

  private long slot(Face face, long slot) {
    var _ = extents.along(face.axis());
    return starts[face.axis()]
        + (face.side() == Face.Side.LOWER ? slot : PER_FACE + slot) * padded(face.axis());
  }

  private long padded(int axis) {
    return Math.ceilDiv(bytes[axis], Window.ALIGNMENT) * Window.ALIGNMENT;
  }
}
