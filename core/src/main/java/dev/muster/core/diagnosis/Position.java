package dev.muster.core.diagnosis;

import java.util.List;

/**
 * The call that a rank is in, as it tells one peer. The counts run up to and including that call.
 *
 * @param collective the call's number among all collectives, or 0 for a transfer
 * @param fields each field of a collective, as its name and then its value
 * @param onStream whether it is a stream operation of a rank that has captured no graph. Only those
 *     are known to run in order
 * @param streamCollectives the collectives among the stream operations
 * @param sends to that peer
 * @param receives from that peer
 */
public record Position(
    int rank,
    String call,
    long collective,
    List<String> fields,
    boolean onStream,
    long streamCollectives,
    long sends,
    long receives) {

  /** Whether this call needs an operation of the peer's that comes after the peer's own. */
  boolean needsMoreThan(Position peer) {
    return streamCollectives > peer.streamCollectives
        || sends > peer.receives
        || receives > peer.sends;
  }
}
