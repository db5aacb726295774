package dev.muster.sim.os;

import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Sockets;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Stream sockets; those of TCP are left to {@link TcpCalls}. Each call checks in the order that
 * Linux does.
 */
final class SimSockets implements Sockets {
  private static final int MOST_BACKLOG = 4096;
  private static final Received NOTHING_YET = new Received(0, NONE);
  private static final Received END = new Received(-1, NONE);

  private final Client client;
  private final DescriptorTable table;
  private final Map<String, UnixSocket> abstractNames;
  private final InFlight inFlight;
  private final Mounts mounts;
  private final TcpCalls tcp;

  SimSockets(
      Client client,
      DescriptorTable table,
      Map<String, UnixSocket> abstractNames,
      InFlight inFlight,
      Mounts mounts,
      TcpCalls tcp) {
    this.inFlight = inFlight;
    this.tcp = tcp;
    this.client = client;
    this.table = table;
    this.abstractNames = abstractNames;
    this.mounts = mounts;
  }

  @Override
  public int create() {
    client.act("socket");
    table.requireRoom(1);
    return table.install(new UnixSocket(inFlight).usedBy(client.name()));
  }

  @Override
  public int createTcp(boolean ipv6) {
    client.act("socket");
    return tcp.create(ipv6);
  }

  @Override
  public Pair createPair() {
    client.act("socketpair");
    table.requireRoom(2);
    var first = new UnixSocket(inFlight).usedBy(client.name());
    var second = new UnixSocket(inFlight).usedBy(client.name());
    var pair = new Pair(table.install(first), table.install(second));
    UnixSocket.join(first, second);
    return pair;
  }

  @Override
  public void bind(int descriptor, Endpoint endpoint) {
    client.act("bind");
    checkName(endpoint);
    if (table.get(descriptor) instanceof TcpSocket inet) {
      tcp.bind(inet, endpoint);
      return;
    }
    UnixSocket socket = socket(descriptor);
    switch (endpoint) {
      case Endpoint.Abstract(String name) -> {
        client.require(!socket.isBound(), Errno.EINVAL);
        client.require(abstractNames.putIfAbsent(name, socket) == null, Errno.EADDRINUSE);
        socket.bind(() -> abstractNames.remove(name));
      }
      case Endpoint.File(String given) -> {
        String path = mounts.resolve(given);
        client.require(!mounts.exists(path), Errno.EADDRINUSE);
        mounts.requireWritable(Mounts.parent(path));
        client.require(!socket.isBound(), Errno.EINVAL);
        mounts.create(path).becomeSocket(socket);
        socket.bind(() -> {});
      }
      case Endpoint.Inet _ -> throw client.fail(Errno.EINVAL);
    }
  }

  @Override
  public void listen(int descriptor, int backlog) {
    client.act("listen");
    int bounded = backlog < 0 ? MOST_BACKLOG : Math.min(backlog, MOST_BACKLOG);
    if (table.get(descriptor) instanceof TcpSocket inet) {
      tcp.listen(inet, bounded);
      return;
    }
    UnixSocket socket = socket(descriptor);
    client.require(socket.isBound() && !socket.isConnected(), Errno.EINVAL);
    socket.listen(bounded);
  }

  @Override
  public void connect(int descriptor, Endpoint endpoint) {
    client.act("connect");
    checkName(endpoint);
    if (table.get(descriptor) instanceof TcpSocket inet) {
      tcp.connect(inet, endpoint);
      return;
    }
    UnixSocket socket = socket(descriptor);
    UnixSocket listener = client.found(boundTo(endpoint), Errno.ECONNREFUSED);
    client.require(listener.isListening(), Errno.ECONNREFUSED);
    client.require(!listener.isBacklogFull(), Errno.EAGAIN);
    client.require(!socket.isConnected(), Errno.EISCONN);
    client.require(!socket.isListening(), Errno.EINVAL);
    listener.admit(socket);
  }

  private @Nullable UnixSocket boundTo(Endpoint endpoint) {
    return switch (endpoint) {
      case Endpoint.Abstract(String name) -> abstractNames.get(name);
      case Endpoint.File(String given) -> {
        String path = mounts.resolve(given);
        client.require(mounts.exists(path), Errno.ENOENT);
        Inode inode = mounts.volume(path).find(path);
        yield inode == null ? null : inode.socket();
      }
      case Endpoint.Inet _ -> throw client.fail(Errno.EINVAL);
    };
  }

  @Override
  public int accept(int descriptor) {
    client.ask("accept4", Scheduler.NEUTRAL);
    OpenFile file = table.get(descriptor);
    table.requireRoom(1);
    if (file instanceof TcpSocket inet) {
      return tcp.accept(inet);
    }
    UnixSocket socket = socket(descriptor);
    client.require(socket.isListening(), Errno.EINVAL);
    UnixSocket accepted = socket.accept();
    return accepted == null ? NONE : table.install(accepted.usedBy(client.name()));
  }

  @Override
  public int send(int descriptor, ByteBuffer bytes, int attach) {
    SimThread thread = client.act("sendmsg");
    int sent =
        table.get(descriptor) instanceof TcpSocket inet
            ? tcp.send(inet, bytes)
            : sendLocally(descriptor, bytes, attach);
    thread.published();
    return sent;
  }

  private int sendLocally(int descriptor, ByteBuffer bytes, int attach) {
    UnixSocket socket = socket(descriptor);
    OpenFile attached = attach == NONE ? null : table.get(attach);
    client.require(socket.isConnected(), Errno.ENOTCONN);
    client.require(!socket.isPeerClosed(), Errno.EPIPE);
    client.require(attached == null || inFlight.hasRoom(), Errno.ETOOMANYREFS);
    return socket.send(bytes, attached);
  }

  @Override
  public Received receive(int descriptor, ByteBuffer into) {
    SimThread thread = client.ask("recvmsg", descriptor);
    if (!into.hasRemaining()) {
      return NOTHING_YET;
    }
    if (table.get(descriptor) instanceof TcpSocket inet) {
      return new Received(tcp.receive(inet, into), NONE);
    }
    UnixSocket socket = socket(descriptor);
    client.require(socket.isConnected(), Errno.EINVAL);
    if (!socket.hasData()) {
      client.require(!socket.takeReset(), Errno.ECONNRESET);
      return socket.isPeerClosed() ? END : NOTHING_YET;
    }
    thread.madeProgress();
    int start = into.position();
    OpenFile attached = socket.receive(into);
    return new Received(into.position() - start, attached == null ? NONE : adopt(attached));
  }

  @Override
  public Endpoint.Inet localEndpoint(int descriptor) {
    client.ask("getsockname", Scheduler.NEUTRAL);
    OpenFile file = table.get(descriptor);
    client.require(!(file instanceof UnixSocket), Errno.EAFNOSUPPORT);
    return table.get(descriptor, TcpSocket.class, Errno.ENOTSOCK).local();
  }

  @Override
  public long unacknowledgedNanos(int descriptor) {
    client.ask("getsockopt", Scheduler.NEUTRAL);
    client.require(!(table.get(descriptor) instanceof UnixSocket), Errno.EOPNOTSUPP);
    return table.get(descriptor, TcpSocket.class, Errno.ENOTSOCK).unacknowledgedNanos();
  }

  @Override
  public List<String> resolve(String host) {
    client.ask("getaddrinfo", Scheduler.NEUTRAL);
    return tcp.stack().resolve(host);
  }

  @Override
  public List<Interface> interfaces() {
    client.ask("getifaddrs", Scheduler.NEUTRAL);
    return tcp.stack().interfaces();
  }

  private int adopt(OpenFile attached) {
    try {
      table.requireRoom(1);
      if (attached instanceof UnixSocket socket) {
        socket.usedBy(client.name());
      }
      return table.install(attached);
    } finally {
      attached.release();
    }
  }

  private UnixSocket socket(int descriptor) {
    return table.get(descriptor, UnixSocket.class, Errno.ENOTSOCK);
  }

  /** What the real platform checks before it makes the call. */
  private void checkName(Endpoint endpoint) {
    if (endpoint instanceof Endpoint.File(String path)) {
      client.require(path.indexOf(0) < 0, Errno.EINVAL);
      client.require(!path.isEmpty(), Errno.ENOENT);
    }
    String text =
        switch (endpoint) {
          case Endpoint.Abstract(String name) -> name;
          case Endpoint.File(String path) -> path;
          case Endpoint.Inet _ -> "";
        };
    client.require(
        text.getBytes(StandardCharsets.UTF_8).length <= Endpoint.MAX_BYTES, Errno.ENAMETOOLONG);
  }
}
