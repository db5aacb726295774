package dev.muster.core.control;

import dev.muster.Failure;
import dev.muster.platform.Sockets;
import java.util.Comparator;
import java.util.Optional;

/**
 * What ranks say to each other. The first three and {@link Failed} keep their form in every version
 * of the protocol, so that ranks of different versions can say so.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and never changed once made.
public sealed interface Message {
  /** The version of the protocol, which all ranks of a job share. */
  int VERSION = 1;

  /** The descriptor that travels with the message. Its receiver must close it. */
  default int descriptor() {
    return Sockets.NONE;
  }

  /** A guest's first words. */
  record Hello(byte[] nonce) implements Message {}

  /** The host proves that it has the id, and asks the guest to. */
  record Challenge(byte[] proof, byte[] nonce, int hostRank) implements Message {}

  /** The guest proves that it has the id, and says who it is and whether it knows of a failure. */
  record Claim(
      byte[] proof,
      int version,
      int generation,
      int rank,
      int size,
      Optional<Whereabouts> whereabouts,
      Optional<Failure> news)
      implements Message {}

  /**
   * The job has failed. With {@code passOn}, the host is leaving and guests must tell latecomers.
   */
  record Failed(Failure failure, boolean passOn) implements Message {}

  /** The host is shutting its door, through no fault of its own. */
  record TryAgain() implements Message {}

  /** A guest's time is up, and only the host knows who is missing. */
  record Expired() implements Message {}

  /** One end of a socket to another guest. */
  record Peer(int rank, int descriptor) implements Message {}

  /** Every guest has all its sockets. This brings the board. */
  record Go(int descriptor) implements Message {}

  /** One rank's part in an all-gather, during its {@code operation}th collective call. */
  record Value(long operation, String purpose, byte[] bytes, int descriptor) implements Message {}

  /** A wait has timed out: who is holding the job up? */
  record RollCall() implements Message {}

  /** The answer to a roll call. */
  record Present(long progress, boolean waiting) implements Message {
    public static final Comparator<Present> FURTHEST_BEHIND =
        Comparator.comparingLong(Present::progress).thenComparing(Present::waiting);
  }

  /** The sender is closing, after this many collective calls. */
  record Leaving(long operations) implements Message {}

  /** Which node a rank is in, and where its children in the tree can call. */
  record Whereabouts(String node, String ip, int port) {}

  /** The root gives a newcomer its parent in the tree. */
  record Parent(int rank, Whereabouts whereabouts) implements Message {}

  /** The parent has taken the newcomer in, which passes the word on to the root. */
  record Linked() implements Message {}

  /** All have come, and this is where they are. */
  record Places(byte[] roster) implements Message {}

  /**
   * A heartbeat, with the rank furthest behind on the sender's side of the tree.
   *
   * @param awaited whether a partner waits for that rank's side of a transfer
   * @param gathering the operation during which the sender waits in an all-gather, or 0
   */
  record Beat(long intervalNanos, int laggard, Present presence, boolean awaited, long gathering)
      implements Message {}

  /** A message on its way through the tree to one rank. */
  sealed interface Addressed extends Message {
    int to();
  }

  /** Bytes for another part of core. */
  record Routed(int from, int to, byte[] bytes) implements Addressed {}

  /** The sender waits in the transfer of this number between the two. */
  record Enquiry(int from, int to, long transfer) implements Addressed {}

  /** The sender has not finished that transfer, and if it has closed never will. */
  record Behind(int from, int to, long transfer, boolean closed) implements Addressed {}

  /** A rank, anywhere in the tree, has closed after this many collective calls. */
  record Left(int rank, long operations) implements Message {}

  /** Every rank on the sender's side of the tree has closed. */
  record Done() implements Message {}
}
