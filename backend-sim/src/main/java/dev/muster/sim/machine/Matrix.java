package dev.muster.sim.machine;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/**
 * A value for each ordered pair of GPUs.
 *
 * @param <T> what is said of a pair
 * @param rows as many rows as each has values
 */
public record Matrix<T>(List<List<T>> rows) {
  /** Checks that the matrix is square. */
  public Matrix {
    rows = rows.stream().<List<T>>map(List::copyOf).toList();
    for (List<T> row : rows) {
      Require.that(row.size() == rows.size(), "the matrix is not square");
    }
  }

  /** The matrix whose cells are given by a function of row and column. */
  public static <T> Matrix<T> of(int size, BiFunction<Integer, Integer, T> cell) {
    return new Matrix<>(
        IntStream.range(0, size)
            .mapToObj(a -> IntStream.range(0, size).mapToObj(b -> cell.apply(a, b)).toList())
            .toList());
  }

  /** The number of rows. */
  public int size() {
    return rows.size();
  }

  /** One cell. */
  public T at(int row, int column) {
    Require.within("a GPU's number", row, 0, size() - 1L);
    Require.within("a GPU's number", column, 0, size() - 1L);
    return rows.get(row).get(column);
  }

  /** A copy with one cell changed. */
  public Matrix<T> with(int row, int column, T value) {
    Require.within("a GPU's number", row, 0, size() - 1L);
    Require.within("a GPU's number", column, 0, size() - 1L);
    List<T> changed = new ArrayList<>(rows.get(row));
    changed.set(column, value);
    List<List<T>> copy = new ArrayList<>(rows);
    copy.set(row, changed);
    return new Matrix<>(copy);
  }
}
