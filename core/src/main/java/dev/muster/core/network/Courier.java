package dev.muster.core.network;

import java.util.Optional;

/** Small ordered messages to and from any rank of the communicator. Thread-safe; never blocks. */
public interface Courier {
  void send(int rank, byte[] message);

  /** The oldest message from a rank that has not been collected. */
  Optional<byte[]> poll(int rank);
}
