package dev.muster.grid;

import dev.muster.Result;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The size of a periodic grid along each axis. Positions are numbered row-major: the last axis
 * counts fastest. A query throws {@link dev.muster.MusterException}: {@code INVALID_ARGUMENT} for
 * an axis that does not exist, and {@code INVALID_RANK} for such a position.
 */
public record Extents(List<Integer> sizes) {
  /** The most axes. */
  public static final int MAX_AXES = 16;

  /** The most positions. */
  public static final int MAX_VOLUME = 1 << 20;

  // A sign is no separator, or 2,-2 would pass for 2,2. A dash between digits is.
  private static final Pattern SEPARATOR =
      Pattern.compile("\\h*[\\p{Punct}x\u00d7&&[^-+]]\\h*|(?<=\\d)[-+]|\\h+");

  /**
   * Checks the sizes.
   *
   * @throws dev.muster.MusterException {@code INVALID_ARGUMENT} for a size below 1, or beyond a
   *     limit
   */
  public Extents {
    sizes = List.copyOf(sizes);
    if (sizes.isEmpty() || sizes.size() > MAX_AXES) {
      throw Problems.impossible(
          "there are " + sizes.size() + " axes", "Give from 1 to " + MAX_AXES + " extents.");
    }
    long volume = 1;
    for (int size : sizes) {
      volume *= size;
      if (size < 1) {
        throw Problems.impossible(
            "one of the extents " + join(sizes) + " is " + size, "Give extents of 1 or more.");
      } else if (volume > MAX_VOLUME) {
        throw Problems.impossible(
            "the extents " + join(sizes) + " make more than " + MAX_VOLUME + " positions",
            "Count ranks along each axis, not lattice sites.");
      }
    }
  }

  /** These sizes, from axis 0. */
  public static Extents of(int... sizes) {
    return new Extents(Arrays.stream(sizes).boxed().toList());
  }

  /**
   * Reads numbers between punctuation, such as {@code 4,4,2}, {@code 4.4.2} or {@code 4x4x2}.
   *
   * @throws dev.muster.MusterException {@code INVALID_ARGUMENT} for any other text
   */
  public static Extents parse(String text) {
    String bare = text.strip().replaceFirst("^[\"'(\\[]\\h*(.*\\d)\\h*[\"')\\]]$", "$1");
    try {
      return new Extents(Stream.of(SEPARATOR.split(bare, -1)).map(Integer::valueOf).toList());
    } catch (NumberFormatException e) {
      throw Problems.impossible(
          Problems.quote(text) + " is not a list of extents",
          "Give numbers from 1 to " + MAX_VOLUME + ", such as 4,4,2 or 4.4.2.");
    }
  }

  /** The number of axes. */
  public int axes() {
    return sizes.size();
  }

  /** The size along one axis. */
  public int along(int axis) {
    if (axis < 0 || axis >= axes()) {
      throw Problems.misuse(
          Result.INVALID_ARGUMENT,
          "the grid " + this + " has no axis " + axis,
          "Pass an axis from 0 to " + (axes() - 1) + ".");
    }
    return sizes.get(axis);
  }

  /** The number of positions. */
  public int volume() {
    return stride(-1);
  }

  /** The number of a position. Coordinates wrap round. */
  public int indexOf(List<Integer> coordinates) {
    if (coordinates.size() != axes()) {
      throw Problems.misuse(
          Result.INVALID_ARGUMENT,
          "there are " + coordinates.size() + " coordinates for the grid " + this,
          "Pass one for each axis.");
    }
    int index = 0;
    for (int axis = 0; axis < axes(); axis++) {
      index = index * along(axis) + Math.floorMod(coordinates.get(axis), along(axis));
    }
    return index;
  }

  /** The coordinates of the position with this number. */
  public List<Integer> coordinatesOf(int index) {
    if (index < 0 || index >= volume()) {
      throw Problems.misuse(
          Result.INVALID_RANK,
          "the grid " + this + " has no rank " + index,
          "Pass a rank from 0 to " + (volume() - 1) + ".");
    }
    return IntStream.range(0, axes()).mapToObj(axis -> index / stride(axis) % along(axis)).toList();
  }

  /** The number of the position beyond a face of this one. */
  public int neighbourOf(int index, Face face) {
    int size = along(face.axis());
    int from = coordinatesOf(index).get(face.axis());
    return index + (Math.floorMod(from + face.side().step(), size) - from) * stride(face.axis());
  }

  /** Such as {@code 4,4,2}. */
  @Override
  public String toString() {
    return join(sizes);
  }

  /** How many such blocks fit along each axis. */
  Extents over(Extents block) {
    return of(IntStream.range(0, axes()).map(axis -> along(axis) / block.along(axis)).toArray());
  }

  private int stride(int axis) {
    int stride = 1;
    for (int later = axis + 1; later < axes(); later++) {
      stride *= sizes.get(later);
    }
    return stride;
  }

  private static String join(List<Integer> sizes) {
    return sizes.stream().map(String::valueOf).collect(Collectors.joining(","));
  }
}
