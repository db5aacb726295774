package dev.muster.conformance.lab;

import dev.muster.harness.Rank;
import java.io.Serializable;

/** A {@link Script} with an answer, which must be serialisable too. */
@FunctionalInterface
public interface Question<T> extends Serializable {
  /** Runs one rank. */
  T ask(Rank rank) throws Exception;
}
