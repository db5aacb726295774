package dev.muster.harness.support;

import dev.muster.Failure;
import dev.muster.MusterException;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Looks through what the code under test has wrapped. */
public final class Causes {
  private static final int MAX_CAUSES = 32;

  private Causes() {}

  /** Muster's account, if this or one of its causes is a {@link MusterException}. */
  public static Optional<Failure> failureBehind(Throwable thrown) {
    return behind(thrown, MusterException.class).map(MusterException::failure);
  }

  /** The first of this and its causes that is of a type. */
  public static <T> Optional<T> behind(Throwable thrown, Class<T> type) {
    return Stream.iterate(thrown, Objects::nonNull, Throwable::getCause)
        .limit(MAX_CAUSES)
        .filter(type::isInstance)
        .map(type::cast)
        .findFirst();
  }
}
