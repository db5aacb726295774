package dev.muster;

import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * All ranks of a job, in this process.
 *
 * <p>One thread can enqueue an operation on all of them with {@link #group}. Calls that wait for
 * the other ranks need a thread each, which {@link #each} gives them. Call those two from one
 * thread at a time, and the rest from any.
 */
public interface LocalRanks extends AutoCloseable {
  /** The communicators, by rank. */
  List<Communicator> communicators();

  /**
   * Runs {@code body} for all ranks side by side, and returns the results by rank. If one throws,
   * the job is aborted and this throws the same.
   */
  <T extends @Nullable Object> List<T> each(Function<Communicator, T> body);

  /**
   * Runs {@code body} for each rank in turn on this thread, as one {@linkplain Backend#group
   * group}.
   *
   * <p>Where each rank has a GPU to itself, one thread may also call them in turn without this.
   */
  void group(Consumer<Communicator> body);

  /**
   * Closes all ranks and frees their memory. Closing twice is harmless.
   *
   * @throws MusterException if the system refused a release, after trying all the others
   */
  @Override
  void close();
}
