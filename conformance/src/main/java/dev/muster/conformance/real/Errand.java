package dev.muster.conformance.real;

import java.io.Serializable;

/** Something for a worker to do. Its result is sent back. */
@FunctionalInterface
interface Errand<T> extends Serializable {
  T run(RankProcess process) throws InterruptedException;
}
