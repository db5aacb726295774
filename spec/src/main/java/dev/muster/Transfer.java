package dev.muster;

/**
 * One send or receive of a {@link Communicator#exchange}. It can be used any number of times.
 *
 * @param address in a {@link Buffer}, or in memory that another library allocated
 * @param count the number of elements
 * @param peer the rank at the other end, which may be this one
 */
public record Transfer(Direction direction, long address, long count, DataType type, int peer) {
  /** It may gain components. */
  @Internal
  public Transfer {}

  /** Which way the elements go. */
  public enum Direction {
    /** To the peer. */
    SEND,
    /** From the peer. */
    RECEIVE
  }

  /** Elements for the peer. */
  public static Transfer send(long address, long count, DataType type, int peer) {
    return new Transfer(Direction.SEND, address, count, type, peer);
  }

  /** Elements for the peer, from the start of a buffer. */
  public static Transfer send(Buffer buffer, long count, DataType type, int peer) {
    return send(buffer.address(), count, type, peer);
  }

  /** Room for the peer's elements. */
  public static Transfer receive(long address, long count, DataType type, int peer) {
    return new Transfer(Direction.RECEIVE, address, count, type, peer);
  }

  /** Room for the peer's elements, at the start of a buffer. */
  public static Transfer receive(Buffer buffer, long count, DataType type, int peer) {
    return receive(buffer.address(), count, type, peer);
  }
}
