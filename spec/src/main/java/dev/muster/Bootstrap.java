package dev.muster;

import java.util.List;

/**
 * A way for ranks that already know each other, through MPI or Spark say, to start a communicator.
 * The job's id passes through it, secret and all. You may implement it.
 */
public interface Bootstrap {
  /** This rank. */
  int rank();

  /** The number of ranks. */
  int size();

  /**
   * Gives every rank's value, by rank. All values of one call have the same size, at most 1 KiB. It
   * is called once or twice, on the thread that joins, and must keep to a deadline of its own, such
   * as {@link Backend#timeout}.
   *
   * @throws Exception to fail the join
   */
  List<byte[]> allGather(byte[] value) throws Exception;
}
