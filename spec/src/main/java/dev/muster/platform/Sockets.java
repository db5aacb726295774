package dev.muster.platform;

import static dev.muster.platform.Errno.EACCES;
import static dev.muster.platform.Errno.EAGAIN;
import static dev.muster.platform.Errno.ECONNABORTED;
import static dev.muster.platform.Errno.EINTR;
import static dev.muster.platform.Errno.EMFILE;
import static dev.muster.platform.Errno.ENOBUFS;
import static dev.muster.platform.Errno.ENOMEM;

import java.nio.ByteBuffer;

/** Unix stream sockets. None blocks, and none raises {@code SIGPIPE}. */
public interface Sockets {
  /** In place of a descriptor: none. */
  int NONE = -1;

  /** Two sockets connected to each other. */
  record Pair(int first, int second) {}

  /**
   * What one call received.
   *
   * @param bytes how many; 0 if none are there yet, and -1 once the other end has closed
   * @param descriptor one that came with them, which the receiver now owns, or {@link #NONE}
   */
  record Received(int bytes, int descriptor) {}

  /** Makes a socket. */
  @Call(
      value = "socket",
      os = {EMFILE, ENOBUFS})
  @Acquires(Resource.DESCRIPTOR)
  int create();

  /** Makes two connected sockets. */
  @Call(
      value = "socketpair",
      os = {EMFILE, ENOBUFS})
  @Acquires(Resource.DESCRIPTOR)
  Pair createPair();

  /**
   * Gives a socket its name.
   *
   * @throws PlatformException {@link Errno#EADDRINUSE} if the name is taken
   */
  @Call(
      value = "bind",
      os = {EACCES, ENOMEM})
  void bind(int socket, Endpoint endpoint);

  /** Lets others connect to a named socket. */
  @Call(value = "listen", os = ENOBUFS)
  void listen(int socket, int backlog);

  /**
   * Connects, without waiting to be accepted.
   *
   * @throws PlatformException {@link Errno#ECONNREFUSED} if nobody listens, {@link Errno#ENOENT} if
   *     there is no such file, {@link Errno#EAGAIN} if the backlog is full
   */
  @Call(
      value = "connect",
      os = {EAGAIN, EACCES})
  void connect(int socket, Endpoint endpoint);

  /** The next connection, or {@link #NONE}. */
  @Call(
      value = "accept4",
      os = {EMFILE, ECONNABORTED, EINTR})
  @Acquires(Resource.DESCRIPTOR)
  int accept(int socket);

  /**
   * Sends as much as fits, and moves the buffer's position past it.
   *
   * @param descriptor one to copy to the receiver with the first byte, or {@link #NONE}
   * @return the bytes sent. With 0, the descriptor was not sent either
   * @throws PlatformException {@link Errno#EPIPE} if the other end has closed
   */
  @Call(
      value = "sendmsg",
      os = {EINTR, ENOBUFS})
  int send(int socket, ByteBuffer bytes, int descriptor);

  /**
   * Receives what is there and fits, up to and with one descriptor, and moves the position past it.
   *
   * @throws PlatformException {@link Errno#ECONNRESET}, once and after all data, if the other end
   *     closed with bytes unread; {@link Errno#EMFILE} if a descriptor had to be dropped
   */
  @Call(
      value = "recvmsg",
      os = {EINTR, ENOMEM})
  @Acquires(Resource.DESCRIPTOR)
  Received receive(int socket, ByteBuffer into);
}
