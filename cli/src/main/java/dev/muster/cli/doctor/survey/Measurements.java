package dev.muster.cli.doctor.survey;

import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.stream.DoubleStream;

/**
 * How fast the GPUs copy.
 *
 * @param errors by CUDA ordinal, why a GPU's figures, or some of them, are missing
 */
public record Measurements(List<Figure> figures, Map<Integer, PlatformException> errors) {
  /** All figures of one kind. */
  public List<Figure> of(Figure.Kind kind) {
    return figures.stream().filter(figure -> figure.kind() == kind).toList();
  }

  /** The figure from one GPU to another, or of a GPU alone if they are the same. */
  public OptionalDouble value(Figure.Kind kind, int gpu, int peer) {
    return figures.stream()
        .filter(figure -> figure.kind() == kind && figure.gpu() == gpu && figure.peer() == peer)
        .mapToDouble(Figure::value)
        .findFirst();
  }

  /** A GPU's speeds to the host and back. */
  public DoubleStream hostLink(int gpu) {
    return DoubleStream.concat(
        value(Figure.Kind.TO_HOST, gpu, gpu).stream(),
        value(Figure.Kind.FROM_HOST, gpu, gpu).stream());
  }

  /** A pair's figures in both directions. */
  public DoubleStream bothWays(Figure.Kind kind, int a, int b) {
    return DoubleStream.concat(value(kind, a, b).stream(), value(kind, b, a).stream());
  }
}
