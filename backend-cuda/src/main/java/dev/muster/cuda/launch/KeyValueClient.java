package dev.muster.cuda.launch;

import java.util.List;

/** A connection to the store that a launcher keeps for its ranks. Any call can block for good. */
interface KeyValueClient {
  /** Every rank's value, in the order of ranks. */
  List<byte[]> allGather(byte[] own, int size);

  /** Says goodbye, since a launcher takes silence for a crash. */
  void disconnect();
}
