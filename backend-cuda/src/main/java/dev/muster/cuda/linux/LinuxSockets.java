package dev.muster.cuda.linux;

import static dev.muster.cuda.linux.LinuxAbi.AF_UNIX;
import static dev.muster.cuda.linux.LinuxAbi.CMSG_LEVEL;
import static dev.muster.cuda.linux.LinuxAbi.CMSG_ONE_DESCRIPTOR;
import static dev.muster.cuda.linux.LinuxAbi.CMSG_PAYLOAD;
import static dev.muster.cuda.linux.LinuxAbi.CMSG_TYPE;
import static dev.muster.cuda.linux.LinuxAbi.IOVEC_BYTES;
import static dev.muster.cuda.linux.LinuxAbi.IOVEC_LENGTH;
import static dev.muster.cuda.linux.LinuxAbi.MSGHDR_BYTES;
import static dev.muster.cuda.linux.LinuxAbi.MSGHDR_CONTROL;
import static dev.muster.cuda.linux.LinuxAbi.MSGHDR_CONTROL_LENGTH;
import static dev.muster.cuda.linux.LinuxAbi.MSGHDR_FLAGS;
import static dev.muster.cuda.linux.LinuxAbi.MSGHDR_IOV;
import static dev.muster.cuda.linux.LinuxAbi.MSGHDR_IOV_COUNT;
import static dev.muster.cuda.linux.LinuxAbi.MSG_CMSG_CLOEXEC;
import static dev.muster.cuda.linux.LinuxAbi.MSG_CTRUNC;
import static dev.muster.cuda.linux.LinuxAbi.MSG_DONTWAIT;
import static dev.muster.cuda.linux.LinuxAbi.MSG_NOSIGNAL;
import static dev.muster.cuda.linux.LinuxAbi.SCM_RIGHTS;
import static dev.muster.cuda.linux.LinuxAbi.SOCKADDR_BYTES;
import static dev.muster.cuda.linux.LinuxAbi.SOCKADDR_PATH;
import static dev.muster.cuda.linux.LinuxAbi.SOCK_CLOEXEC;
import static dev.muster.cuda.linux.LinuxAbi.SOCK_NONBLOCK;
import static dev.muster.cuda.linux.LinuxAbi.SOCK_STREAM;
import static dev.muster.cuda.linux.LinuxAbi.SOL_SOCKET;

import dev.muster.cuda.ffi.Frame;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Sockets;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Stream sockets. Bytes in native memory are sent and received where they lie. */
public final class LinuxSockets implements Sockets {
  private static final int FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC;

  /** More than a socket's buffer holds by default. */
  private static final int MOST_BYTES_PER_CALL = 256 * 1024;

  @Override
  public int create() {
    return Libc.SOCKET.run(AF_UNIX, SOCK_STREAM | FLAGS, 0);
  }

  @Override
  public int createTcp(boolean ipv6) {
    return LinuxInternet.createSocket(ipv6, SOCK_STREAM | FLAGS);
  }

  @Override
  public Pair createPair() {
    try (Frame frame = Frame.open()) {
      long pair = frame.word();
      Libc.SOCKETPAIR.call(frame.withAll(AF_UNIX, SOCK_STREAM | FLAGS, 0, pair));
      return new Pair(frame.getInt(pair), frame.getInt(pair + Integer.BYTES));
    }
  }

  @Override
  public void bind(int socket, Endpoint endpoint) {
    if (endpoint instanceof Endpoint.Inet inet) {
      LinuxInternet.callWithAddress(Libc.BIND, socket, inet);
    } else {
      callWithAddress(Libc.BIND, socket, endpoint);
    }
  }

  @Override
  public void listen(int socket, int backlog) {
    Libc.LISTEN.run(socket, backlog);
  }

  @Override
  public void connect(int socket, Endpoint endpoint) {
    if (endpoint instanceof Endpoint.Inet inet) {
      LinuxInternet.callWithAddress(Libc.CONNECT, socket, inet);
    } else {
      callWithAddress(Libc.CONNECT, socket, endpoint);
    }
  }

  @Override
  public int accept(int socket) {
    try (Frame frame = Frame.open()) {
      int accepted = Libc.ACCEPT4.attempt(frame.withAll(socket, 0, 0, FLAGS));
      return accepted >= 0 ? accepted : ifNotReady(Libc.ACCEPT4, frame, NONE);
    }
  }

  @Override
  public int send(int socket, ByteBuffer bytes, int descriptor) {
    boolean inPlace = bytes.isDirect();
    int length = inPlace ? bytes.remaining() : Math.min(bytes.remaining(), MOST_BYTES_PER_CALL);
    try (Frame frame = Frame.open(inPlace ? 0 : length)) {
      long data = inPlace ? MemorySegment.ofBuffer(bytes).address() : frame.buffer(length);
      if (!inPlace) {
        frame.bytes().put(frame.index(data), bytes, bytes.position(), length);
      }
      long message = message(frame, data, length);
      if (descriptor != NONE) {
        long control = addControl(frame, message);
        frame.putLong(control, CMSG_ONE_DESCRIPTOR);
        frame.putInt(control + CMSG_LEVEL, SOL_SOCKET);
        frame.putInt(control + CMSG_TYPE, SCM_RIGHTS);
        frame.putInt(control + CMSG_PAYLOAD, descriptor);
      }
      int sent = Libc.SENDMSG.attempt(frame.withAll(socket, message, MSG_NOSIGNAL | MSG_DONTWAIT));
      if (sent < 0) {
        return ifNotReady(Libc.SENDMSG, frame, 0);
      }
      bytes.position(bytes.position() + sent);
      return sent;
    } finally {
      Reference.reachabilityFence(bytes);
    }
  }

  @Override
  public Received receive(int socket, ByteBuffer into) {
    if (into.isReadOnly()) {
      throw new ReadOnlyBufferException();
    }
    boolean inPlace = into.isDirect();
    int room = inPlace ? into.remaining() : Math.min(into.remaining(), MOST_BYTES_PER_CALL);
    if (room == 0) {
      // Linux would answer 0, as for a closed socket, and part a descriptor from its bytes.
      return new Received(0, NONE);
    }
    try (Frame frame = Frame.open(inPlace ? 0 : room)) {
      long data = inPlace ? MemorySegment.ofBuffer(into).address() : frame.buffer(room);
      long message = message(frame, data, room);
      long control = addControl(frame, message);
      int count =
          Libc.RECVMSG.attempt(frame.withAll(socket, message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT));
      if (count <= 0) {
        return new Received(count == 0 ? -1 : ifNotReady(Libc.RECVMSG, frame, 0), NONE);
      }
      if (inPlace) {
        into.position(into.position() + count);
      } else {
        into.put(frame.bytes().slice(frame.index(data), count));
      }
      return new Received(count, descriptorIn(frame, message, control));
    } finally {
      Reference.reachabilityFence(into);
    }
  }

  @Override
  public Endpoint.Inet localEndpoint(int socket) {
    return LinuxInternet.localEndpoint(socket);
  }

  @Override
  public long unacknowledgedNanos(int socket) {
    try (Frame frame = Frame.open()) {
      long info = frame.struct(LinuxAbi.TCP_INFO_BYTES);
      long length = frame.word();
      frame.putInt(length, LinuxAbi.TCP_INFO_BYTES);
      Libc.GETSOCKOPT.call(
          frame.withAll(socket, LinuxAbi.IPPROTO_TCP, LinuxAbi.TCP_INFO, info, length));
      byte[] head = frame.getBytes(info, Integer.BYTES);
      // A full window is probed ever more rarely, so one probe that is on its way says nothing.
      boolean owed =
          head[0] == LinuxAbi.TCP_SYN_SENT
              || head[LinuxAbi.TCP_INFO_PROBES] > 1
              || frame.getInt(info + LinuxAbi.TCP_INFO_UNACKED) != 0;
      long millis =
          Integer.toUnsignedLong(frame.getInt(info + LinuxAbi.TCP_INFO_LAST_ACK_RECEIVED));
      return owed ? TimeUnit.MILLISECONDS.toNanos(Math.max(1, millis)) : 0;
    }
  }

  @Override
  public List<String> resolve(String host) {
    return LinuxInternet.resolve(host);
  }

  @Override
  public List<Interface> interfaces() {
    return LinuxInternet.interfaces();
  }

  private static int descriptorIn(Frame frame, long message, long control) {
    boolean came =
        frame.getLong(message + MSGHDR_CONTROL_LENGTH) >= CMSG_ONE_DESCRIPTOR
            && frame.getInt(control + CMSG_TYPE) == SCM_RIGHTS;
    int descriptor = came ? frame.getInt(control + CMSG_PAYLOAD) : NONE;
    if ((frame.getInt(message + MSGHDR_FLAGS) & MSG_CTRUNC) != 0) {
      if (came) {
        Libc.CLOSE.run(descriptor);
      }
      throw Libc.RECVMSG.failure(Errno.EMFILE.code());
    }
    return descriptor;
  }

  private static long message(Frame frame, long data, int length) {
    long vector = frame.struct(IOVEC_BYTES);
    frame.putLong(vector, data);
    frame.putLong(vector + IOVEC_LENGTH, length);
    long message = frame.struct(MSGHDR_BYTES);
    frame.putLong(message + MSGHDR_IOV, vector);
    frame.putLong(message + MSGHDR_IOV_COUNT, 1);
    return message;
  }

  /** Room for exactly one descriptor: with the usual padding, a second would slip in. */
  private static long addControl(Frame frame, long message) {
    long control = frame.struct(CMSG_ONE_DESCRIPTOR);
    frame.putLong(message + MSGHDR_CONTROL, control);
    frame.putLong(message + MSGHDR_CONTROL_LENGTH, CMSG_ONE_DESCRIPTOR);
    return control;
  }

  private static int ifNotReady(Libc function, Frame frame, int answer) {
    if (frame.errno() != Errno.EAGAIN.code()) {
      throw function.failure(frame.errno());
    }
    return answer;
  }

  private static void callWithAddress(Libc function, int socket, Endpoint endpoint) {
    boolean isFile = endpoint instanceof Endpoint.File;
    String text =
        endpoint instanceof Endpoint.File file
            ? CStrings.checked(function, file.path())
            : ((Endpoint.Abstract) endpoint).name();
    byte[] name = text.getBytes(StandardCharsets.UTF_8);
    if (name.length > Endpoint.MAX_BYTES) {
      throw function.failure(Errno.ENAMETOOLONG.code());
    }
    if (isFile && name.length == 0) {
      // Linux would take it for an abstract name.
      throw function.failure(Errno.ENOENT.code());
    }
    try (Frame frame = Frame.open()) {
      long address = frame.struct(SOCKADDR_BYTES);
      frame.putShort(address, AF_UNIX);
      // A zero ends a path, and starts an abstract name.
      frame.putBytes(address + SOCKADDR_PATH + (isFile ? 0 : 1), name);
      function.call(frame.withAll(socket, address, SOCKADDR_PATH + name.length + 1));
    }
  }
}
