package dev.muster;

import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * All ranks of a job, in this process.
 *
 * <p>Where each rank has a GPU to itself, one thread may enqueue a collective on each in turn.
 * Calls that wait for the other ranks need a thread each, which {@link #each} gives them.
 */
public interface LocalRanks extends AutoCloseable {
  /** The communicators, by rank. */
  List<Communicator> communicators();

  /**
   * Runs {@code body} for all ranks side by side, and returns the results by rank. If one throws,
   * the job is aborted and this throws the same.
   */
  <T extends @Nullable Object> List<T> each(Function<Communicator, T> body);

  /** Closes all ranks and frees their memory. */
  @Override
  void close();
}
