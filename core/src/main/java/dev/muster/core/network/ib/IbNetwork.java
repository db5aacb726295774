package dev.muster.core.network.ib;

import dev.muster.core.memory.Region;
import dev.muster.core.settings.Setting;
import dev.muster.core.settings.Variables;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import dev.muster.platform.Verbs;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * InfiniBand and RoCE, behind the interface that plugins have. Each active port is a device. No
 * call waits for a peer, and a listener accepts one connection. The network holds nothing while it
 * has no listener or connection.
 */
public final class IbNetwork implements NetPlugin {
  public static final String NAME = "IB";

  private record Registration(Verbs.MemoryRegion region, boolean onGpu) {}

  private final Platform platform;
  private final List<IbPort> ports;
  private final IbSettings settings;
  private final Supplier<String> ip;
  private final OpenCards cards;
  private final Map<Long, Object> objects = new ConcurrentHashMap<>();
  private final AtomicLong ids = new AtomicLong();

  /** By the address of their handle, which is the same for every try. */
  private final Map<Long, IbDialer> dialers = new ConcurrentHashMap<>();

  private IbNetwork(
      Platform platform, List<IbPort> ports, IbSettings settings, Supplier<String> ip) {
    this.platform = platform;
    this.ports = ports;
    this.settings = settings;
    this.ip = ip;
    this.cards = new OpenCards(platform);
  }

  /**
   * The network, if this process has a port to use.
   *
   * @param ip gives the address of this host at which listeners wait
   * @param notes is told why there is no network, or why a port is passed over
   */
  public static Optional<NetPlugin> find(
      Platform platform, Variables variables, Supplier<String> ip, Consumer<String> notes) {
    if (variables.isOn(Setting.IB_DISABLE)) {
      notes.accept("IB is turned off by " + variables.find(Setting.IB_DISABLE).orElseThrow());
      return Optional.empty();
    }
    List<IbPort> ports = new PortSearch(platform, variables, notes).find();
    return ports.isEmpty()
        ? Optional.empty()
        : Optional.of(new IbNetwork(platform, ports, IbSettings.read(variables), ip));
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public int version() {
    return 0;
  }

  @Override
  public void init(Logger logger) {
    // Finding it has done all that there is to do, and its errors say all that it has to say.
  }

  @Override
  public int devices() {
    return ports.size();
  }

  /** Only a trial can tell whether the card reaches a GPU's memory, so both ways are offered. */
  @Override
  public Properties properties(int device) {
    IbPort port = ports.get(device);
    String kind =
        port.state().ethernet()
            ? "RoCE v" + port.gid().roceVersion() + ", GID " + port.gid().index()
            : "InfiniBand";
    return new Properties(
        port.name() + " (" + kind + ")",
        port.pciPath(),
        HOST | CUDA | DMA_BUF,
        port.state().speed(),
        MOST_MESSAGE_BYTES);
  }

  @Override
  public long listen(int device, long handle) {
    IbListener listener =
        errors(device)
            .explaining(
                "netListen",
                () -> {
                  String address = ip.get();
                  return Owners.build(
                      owner -> new IbListener(platform, open(device, false), address, owner));
                });
    listener.handle().write(bytesOf(handle));
    return add(listener);
  }

  @Override
  public OptionalLong accept(long listener) {
    IbListener waiting = get(listener, IbListener.class);
    return added(waiting.errors().explaining("netAccept", waiting::accept));
  }

  @Override
  public void closeListen(long listener) {
    remove(listener, IbListener.class).close();
  }

  @Override
  public OptionalLong connect(int device, long handle) {
    return added(errors(device).explaining("netConnect", () -> dial(device, handle)));
  }

  @Override
  public boolean cancelConnect(long handle) {
    IbDialer dialer = dialers.remove(handle);
    if (dialer != null) {
      dialer.cancel();
    }
    return true;
  }

  @Override
  public long register(long comm, long address, long bytes, int pointer) {
    boolean onGpu = pointer == CUDA;
    return register(
        comm,
        "netRegMr",
        onGpu,
        domain -> platform.verbs().register(domain, address, bytes, onGpu));
  }

  @Override
  public long registerDmaBuf(long comm, long address, long bytes, long offset, int descriptor) {
    return register(
        comm,
        "netRegMrDmaBuf",
        true,
        domain -> platform.verbs().registerDmaBuf(domain, address, bytes, offset, descriptor));
  }

  @Override
  public void deregister(long registration, long comm) {
    platform.verbs().deregister(remove(registration, Registration.class).region);
  }

  @Override
  public OptionalLong send(long comm, Region data) {
    IbConnection connection = get(comm, IbConnection.class);
    return request(connection, "netIsend", id -> connection.send(id, span(data)));
  }

  @Override
  public OptionalLong receive(long comm, Region buffer) {
    IbConnection connection = get(comm, IbConnection.class);
    return request(connection, "netIrecv", id -> connection.receive(id, span(buffer)));
  }

  @Override
  public OptionalLong flush(long comm, Region buffer) {
    if (buffer.bytes() == 0 || !get(buffer.registration(), Registration.class).onGpu) {
      return OptionalLong.empty();
    }
    IbConnection connection = get(comm, IbConnection.class);
    int key = get(buffer.registration(), Registration.class).region.remoteKey();
    Verbs.Span first = new Verbs.Span(buffer.address(), 1, key);
    return request(connection, "netIflush", id -> connection.flush(id, first));
  }

  @Override
  public OptionalInt test(long request) {
    IbConnection.Request asked = get(request, IbConnection.Request.class);
    IbConnection connection = asked.connection;
    OptionalInt size = connection.errors().explaining("netTest", () -> connection.test(asked));
    if (size.isPresent()) {
      objects.remove(request);
    }
    return size;
  }

  @Override
  public void closeSend(long comm) {
    IbConnection connection = remove(comm, IbConnection.class);
    objects
        .values()
        .removeIf(
            each ->
                each instanceof IbConnection.Request left && left.connection.equals(connection));
    connection.close();
  }

  @Override
  public void closeReceive(long comm) {
    closeSend(comm);
  }

  private Optional<IbConnection> dial(int device, long handle) {
    IbDialer dialer = dialers.remove(handle);
    if (dialer == null) {
      IbHandle listener = IbHandle.read(bytesOf(handle));
      dialer = Owners.build(owner -> new IbDialer(platform, open(device, true), listener, owner));
    }
    Optional<IbConnection> made = dialer.advance();
    if (made.isEmpty()) {
      dialers.put(handle, dialer);
    }
    return made;
  }

  private IbConnection open(int device, boolean sending) {
    return Owners.build(
        owner -> new IbConnection(platform, cards, ports.get(device), settings, sending, owner));
  }

  private long register(
      long comm, String call, boolean onGpu, LongFunction<Verbs.MemoryRegion> pin) {
    IbConnection connection = get(comm, IbConnection.class);
    Verbs.MemoryRegion region =
        connection.errors().explaining(call, () -> pin.apply(connection.domain()));
    return add(new Registration(region, onGpu));
  }

  private OptionalLong request(
      IbConnection connection, String call, LongFunction<IbConnection.@Nullable Request> post) {
    long id = ids.incrementAndGet();
    Optional<IbConnection.Request> posted =
        connection.errors().explaining(call, () -> Optional.ofNullable(post.apply(id)));
    posted.ifPresent(request -> objects.put(id, request));
    return posted.isPresent() ? OptionalLong.of(id) : OptionalLong.empty();
  }

  private Verbs.Span span(Region region) {
    return region.bytes() == 0
        ? Verbs.Span.NONE
        : new Verbs.Span(
            region.address(),
            Math.toIntExact(region.bytes()),
            get(region.registration(), Registration.class).region.localKey());
  }

  private IbErrors errors(int device) {
    return new IbErrors(platform, ports.get(device));
  }

  private ByteBuffer bytesOf(long handle) {
    return platform.memory().view(handle, HANDLE_BYTES).asByteBuffer();
  }

  private OptionalLong added(Optional<IbConnection> made) {
    return made.isPresent() ? OptionalLong.of(add(made.get())) : OptionalLong.empty();
  }

  private long add(Object object) {
    long id = ids.incrementAndGet();
    objects.put(id, object);
    return id;
  }

  private <T> T get(long id, Class<T> type) {
    return type.cast(Objects.requireNonNull(objects.get(id)));
  }

  private <T> T remove(long id, Class<T> type) {
    return type.cast(Objects.requireNonNull(objects.remove(id)));
  }
}
