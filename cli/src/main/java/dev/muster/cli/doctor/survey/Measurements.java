package dev.muster.cli.doctor.survey;

import dev.muster.platform.PlatformException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.TreeMap;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/**
 * How fast the GPUs copy.
 *
 * @param errors by CUDA ordinal, why a GPU's figures, or some of them, are missing
 */
public record Measurements(List<Measurement> figures, Map<Integer, PlatformException> errors) {
  private static final double CLOSE_ENOUGH = 0.85;

  /** All figures of one kind. */
  public List<Measurement> of(Measurement.Kind kind) {
    return figures.stream().filter(figure -> figure.kind() == kind).toList();
  }

  /** The figure from one GPU to another, or of a GPU alone if they are the same. */
  public OptionalDouble value(Measurement.Kind kind, int gpu, int peer) {
    return figures.stream()
        .filter(figure -> figure.kind() == kind && figure.gpu() == gpu && figure.peer() == peer)
        .mapToDouble(Measurement::value)
        .findFirst();
  }

  /** Whether a figure of a pair, or of a GPU alone, is well behind the best of its kind. */
  boolean lags(int gpu, int peer) {
    return figures.stream()
        .filter(own -> own.gpu() == gpu && own.peer() == peer)
        .anyMatch(
            own ->
                of(own.kind()).stream()
                    .anyMatch(other -> own.rate() < CLOSE_ENOUGH * other.rate()));
  }

  /** The better of each figure that both have, and all of the rest. */
  Measurements bestOf(Measurements again) {
    Map<List<Object>, Measurement> best = new LinkedHashMap<>();
    for (Measurement figure : Stream.concat(figures.stream(), again.figures.stream()).toList()) {
      best.merge(
          List.of(figure.kind(), figure.gpu(), figure.peer()),
          figure,
          (a, b) -> a.rate() >= b.rate() ? a : b);
    }
    Map<Integer, PlatformException> all = new TreeMap<>(again.errors);
    all.putAll(errors);
    return new Measurements(List.copyOf(best.values()), all);
  }

  /** A GPU's speeds to the host and back. */
  public DoubleStream hostLink(int gpu) {
    return DoubleStream.concat(
        value(Measurement.Kind.TO_HOST, gpu, gpu).stream(),
        value(Measurement.Kind.FROM_HOST, gpu, gpu).stream());
  }

  /** A pair's figures in both directions. */
  public DoubleStream bothWays(Measurement.Kind kind, int a, int b) {
    return DoubleStream.concat(value(kind, a, b).stream(), value(kind, b, a).stream());
  }
}
