package dev.muster.platform;

import static dev.muster.platform.Errno.EACCES;
import static dev.muster.platform.Errno.EAGAIN;
import static dev.muster.platform.Errno.ECONNABORTED;
import static dev.muster.platform.Errno.EINTR;
import static dev.muster.platform.Errno.EMFILE;
import static dev.muster.platform.Errno.ENOBUFS;
import static dev.muster.platform.Errno.ENOMEM;

import dev.muster.Internal;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * Stream sockets, Unix and TCP. None blocks, and none raises {@code SIGPIPE}. Only Unix sockets
 * carry descriptors.
 */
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
  record Received(int bytes, int descriptor) {
    /** It may gain components. */
    @Internal
    public Received {}
  }

  /**
   * One address of a network interface.
   *
   * @param prefixLength how many leading bits the addresses of its subnet share
   */
  record Interface(String name, String ip, int prefixLength, boolean loopback) {
    /** It may gain components. */
    @Internal
    public Interface {}
  }

  /** Makes a Unix socket. */
  @Call(
      value = "socket",
      os = {EMFILE, ENOBUFS})
  @Acquires(Resource.DESCRIPTOR)
  int create();

  /**
   * Makes a TCP socket that sends without delay, as do those that it accepts, and that can take the
   * port of one that has closed. One for IPv6 that is bound to {@code ::} also accepts IPv4.
   *
   * @throws PlatformException {@link Errno#EAFNOSUPPORT} if the system has no IPv6
   */
  @Call(
      value = "socket",
      os = {EMFILE, ENOBUFS})
  @Acquires(Resource.DESCRIPTOR)
  int createTcp(boolean ipv6);

  /** Makes two connected Unix sockets. */
  @Call(
      value = "socketpair",
      os = {EMFILE, ENOBUFS})
  @Acquires(Resource.DESCRIPTOR)
  Pair createPair();

  /**
   * Gives a socket its name. For port 0, a free one is picked.
   *
   * @throws PlatformException {@link Errno#EADDRINUSE} if the name is taken, or another socket
   *     listens at the port; {@link Errno#EADDRNOTAVAIL} if the address is not this host's
   */
  @Call(
      value = "bind",
      os = {EACCES, ENOMEM})
  void bind(int socket, Endpoint endpoint);

  /**
   * Lets others connect to a named socket.
   *
   * @throws PlatformException {@link Errno#EADDRINUSE} if another socket has begun to listen at its
   *     port since it was bound
   */
  @Call(value = "listen", os = ENOBUFS)
  void listen(int socket, int backlog);

  /**
   * Connects, without waiting to be accepted.
   *
   * <p>Over TCP it only begins to. Until it has connected, the socket sends and receives 0 bytes
   * and is not writable. If it fails the socket becomes readable, and this call or the next send or
   * receive throws the reason, once: {@link Errno#ECONNREFUSED}, {@link Errno#ETIMEDOUT}, {@link
   * Errno#EHOSTUNREACH} or {@link Errno#ENETUNREACH}. To try again, make a new socket.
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
   * @throws PlatformException {@link Errno#EPIPE} if the other end has closed. Over TCP that shows
   *     only once the other end has answered, and may be {@link Errno#ECONNRESET}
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

  /** The address and port of a TCP socket's own end. IPv4 is never given in its IPv6 form. */
  @Call(value = "getsockname", os = ENOBUFS)
  Endpoint.Inet localEndpoint(int socket);

  /**
   * For a TCP socket that is connecting, or whose bytes or probes have not been acknowledged, the
   * time since the other host last acknowledged anything. Otherwise 0.
   */
  @Call("getsockopt")
  @Internal
  long unacknowledgedNanos(int socket);

  /**
   * The addresses of a host name or of a numeric address, best first; none if the name does not
   * resolve now. It may block for seconds, and is deaf to interrupts.
   */
  @Call("getaddrinfo")
  List<String> resolve(String host);

  /** The addresses of the interfaces that are up, other than IPv6's link-local ones. */
  @Call(value = "getifaddrs", os = ENOMEM)
  List<Interface> interfaces();
}
