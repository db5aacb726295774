package dev.muster.core.wire;

import dev.muster.Failure;
import dev.muster.core.context.Origin;
import dev.muster.core.diagnosis.Position;
import dev.muster.core.diagnosis.Status;
import dev.muster.platform.Sockets;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/**
 * What ranks say to each other. The first three and {@link Failed} keep their form in every version
 * of the protocol, so that ranks of different versions can say so.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and never changed once made.
public sealed interface Message {
  /** The version of the protocol, which all ranks of a job share. */
  int VERSION = 2;

  /** The descriptor that travels with the message. Its receiver must close it. */
  default int descriptor() {
    return Sockets.NONE;
  }

  /** A client's first words. */
  record Hello(byte[] nonce) implements Message {}

  /** The server proves that it has the id, and asks the client to. */
  record Challenge(byte[] proof, byte[] nonce, int serverRank) implements Message {}

  /** The client proves that it has the id, and says who it is and whether it knows of a failure. */
  record Claim(
      byte[] proof,
      int version,
      int generation,
      int rank,
      int size,
      Optional<Location> location,
      Optional<Failure> news)
      implements Message {}

  /**
   * The job has failed.
   *
   * @param passOn whether the server is leaving, so that its clients must tell latecomers
   */
  record Failed(Origin origin, boolean passOn) implements Message {}

  /** The server is closing its listener, through no fault of its own. */
  record TryAgain() implements Message {}

  /** A client's time is up, and only the server knows who is missing. */
  record Expired() implements Message {}

  /** One end of a socket to another client. */
  record Peer(int rank, int descriptor) implements Message {}

  /** Every client has all its sockets. This brings the control block. */
  record Go(int descriptor) implements Message {}

  /** Which node a rank is in, and where it listens for other ranks. */
  record Location(String node, String ip, int port) {}

  /** The root gives a newcomer its parent in the tree. */
  record Parent(int rank, Location location) implements Message {}

  /** The parent has taken the newcomer in, which passes the word on to the root. */
  record Linked() implements Message {}

  /** All have come, to a join or to a shrink, and this is the outcome. */
  record Complete(byte[] outcome) implements Message {}

  /**
   * What a survivor knows of the others, as it comes to a shrink.
   *
   * @param gone ranks that have died, closed or failed by themselves
   * @param absent those, and the others that are not worth waiting for
   */
  record Losses(BitSet gone, BitSet absent) implements Message {}

  /**
   * A part of an all-gather, during the sender's {@code collective}th collective call.
   *
   * @param inTree whether it is of all ranks, and not only of one node's
   */
  record Value(boolean inTree, long collective, String purpose, byte[] bytes, int descriptor)
      implements Message {}

  /** Bytes for another part of {@code core}. */
  record Note(Topic topic, byte[] bytes) implements Message {}

  /** The parts of {@code core} that send notes. */
  enum Topic {
    MEMORY,
    NETWORK
  }

  /** The sender has been waiting for the receiver, in this call if it knows which. */
  record Query(Optional<Position> position) implements Message {}

  /** The answer: the chain of waits that starts at the sender. */
  record Answer(List<Status> chain) implements Message {}

  /** Something for the receiver's kernel to acknowledge, which shows that its host is there. */
  record Heartbeat() implements Message {}

  /** One rank's host gets no acknowledgement from another's. It goes to all who can be reached. */
  record Unreachable(int from, int to) implements Message {}

  /**
   * The sender is closing, after so many collectives, and so many transfers with the receiver.
   *
   * @param reason the failure of a related communicator, if there was one
   */
  record Leaving(long collectives, long sends, long receives, String reason) implements Message {}
}
