package dev.muster.sim.plugin;

import dev.muster.platform.Descriptors;
import dev.muster.platform.Endpoint;
import dev.muster.platform.NetError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import dev.muster.platform.Sockets;
import dev.muster.sim.ScriptedPlugin;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a scripted plugin's two tables share: its objects, and the rules for using them. */
abstract class SimPlugin implements Plugin {
  /** A connection or a group. */
  static final class Comm {
    final List<MessageSocket> pipes;
    final Set<Long> requests = new HashSet<>();
    int registrations;
    int refused;

    Comm(List<MessageSocket> pipes) {
      this.pipes = pipes;
    }
  }

  /** How a card reaches a GPU's memory, with no help from the driver. */
  interface GpuMemory {
    MemorySegment view(long address, long bytes);
  }

  private record Listener(int socket) {}

  private record Registration(Comm comm, long address, long bytes, int pointer) {}

  private record Request(Comm comm, Supplier<OptionalInt> progress) {}

  final ScriptedPlugin script;
  final Platform platform;
  private final GpuMemory gpuMemory;
  private final Map<Long, Object> objects = new ConcurrentHashMap<>();
  private final AtomicLong handles = new AtomicLong();
  private volatile @Nullable Logger logger;

  SimPlugin(ScriptedPlugin script, Platform platform, GpuMemory gpuMemory) {
    this.gpuMemory = gpuMemory;
    this.script = script;
    this.platform = platform;
  }

  static void require(boolean rule, String broken) {
    if (!rule) {
      throw new AssertionError("the plugin's interface was misused: " + broken);
    }
  }

  @Override
  public final String name() {
    return script.name();
  }

  @Override
  public final void init(Logger logger) {
    require(this.logger == null, "it was started twice");
    this.logger = logger;
    begin("netInit");
    logger.log(Logger.INFO, "scripted.c", 1, "NET/" + name() + " has started");
  }

  @Override
  public final int devices() {
    begin("netDevices");
    return script.devices();
  }

  @Override
  public final Properties properties(int device) {
    begin("netGetProperties");
    int pointers = HOST | (script.takesDeviceMemory() ? CUDA : 0);
    return new Properties("sim" + device, "", pointers, 100_000, MOST_MESSAGE_BYTES);
  }

  @Override
  public final long listen(int device, long handle) {
    begin("netListen");
    require(device >= 0 && device < script.devices(), "there is no such device");
    Sockets sockets = platform.sockets();
    String ip =
        sockets.interfaces().stream()
            .filter(each -> !each.loopback())
            .findFirst()
            .orElseThrow()
            .ip();
    int socket = sockets.createTcp(false);
    sockets.bind(socket, new Endpoint.Inet(ip, 0));
    sockets.listen(socket, -1);
    byte[] text = ip.getBytes(StandardCharsets.US_ASCII);
    view(handle, HANDLE_BYTES)
        .putInt(sockets.localEndpoint(socket).port())
        .putInt(text.length)
        .put(text);
    return add(new Listener(socket));
  }

  @Override
  public final void closeListen(long listener) {
    begin("netCloseListen");
    platform.descriptors().close(remove(listener, Listener.class).socket);
  }

  @Override
  public final long register(long comm, long address, long bytes, int pointer) {
    begin("netRegMr");
    if (pointer != HOST && !script.takesDeviceMemory()) {
      throw fail("netRegMr", NetError.INTERNAL_ERROR, "only host memory can be registered");
    }
    Comm owner = get(comm, Comm.class);
    owner.registrations++;
    return add(new Registration(owner, address, bytes, pointer));
  }

  @Override
  public final void deregister(long registration, long comm) {
    begin("netDeregMr");
    Comm owner = get(comm, Comm.class);
    require(remove(registration, Registration.class).comm.equals(owner), "the comm is another's");
    owner.registrations--;
  }

  @Override
  public final OptionalInt test(long request) {
    begin("netTest");
    Request asked = get(request, Request.class);
    OptionalInt size = overNetwork("netTest", asked.progress);
    if (size.isPresent()) {
      asked.comm.requests.remove(request);
      objects.remove(request);
    }
    return size;
  }

  final void begin(String call) {
    require(logger != null, call + " came before init");
    script.script().before(call, platform);
  }

  /** A pipe that has begun to connect to the listener of this handle. */
  final MessageSocket dial(long handle) {
    ByteBuffer bytes = view(handle, HANDLE_BYTES);
    int port = bytes.getInt();
    byte[] ip = new byte[bytes.getInt()];
    bytes.get(ip);
    int socket = platform.sockets().createTcp(false);
    platform
        .sockets()
        .connect(socket, new Endpoint.Inet(new String(ip, StandardCharsets.US_ASCII), port));
    return new MessageSocket(platform, socket);
  }

  final Optional<MessageSocket> answer(long listener, boolean block) {
    int socket = get(listener, Listener.class).socket;
    if (block) {
      platform.descriptors().poll(new int[] {socket}, new int[] {Descriptors.READABLE}, -1);
    }
    int accepted = platform.sockets().accept(socket);
    return accepted == Sockets.NONE
        ? Optional.empty()
        : Optional.of(new MessageSocket(platform, accepted));
  }

  /** Makes a request, unless the script says to refuse. {@code start} gives what tests it. */
  final OptionalLong request(long comm, Function<Comm, Supplier<OptionalInt>> start) {
    Comm owner = get(comm, Comm.class);
    require(owner.requests.size() < MOST_REQUESTS, "too many requests are in flight");
    if (owner.refused++ < script.refusals()) {
      return OptionalLong.empty();
    }
    owner.refused = 0;
    long request = add(new Request(owner, start.apply(owner)));
    owner.requests.add(request);
    return OptionalLong.of(request);
  }

  final ByteBuffer registered(Comm comm, Region region) {
    Registration known = get(region.registration(), Registration.class);
    require(
        known.comm.equals(comm)
            && region.address() >= known.address
            && region.address() + region.bytes() <= known.address + known.bytes,
        "a buffer is outside its registration");
    return known.pointer == HOST
        ? view(region.address(), region.bytes())
        : gpuMemory.view(region.address(), region.bytes()).asByteBuffer();
  }

  final void closeComm(String call, long comm) {
    begin(call);
    Comm closed = remove(comm, Comm.class);
    closed.requests.forEach(objects::remove);
    closed.pipes.forEach(MessageSocket::close);
    require(closed.registrations == 0, "a comm was closed with memory registered");
  }

  final <T> T overNetwork(String call, Supplier<T> work) {
    try {
      return work.get();
    } catch (PlatformException e) {
      throw fail(call, NetError.REMOTE_ERROR, String.valueOf(e.getMessage()));
    }
  }

  final long add(Object object) {
    long handle = handles.incrementAndGet();
    objects.put(handle, object);
    return handle;
  }

  private PlatformException fail(String call, NetError error, String why) {
    Objects.requireNonNull(logger).log(Logger.WARN, "scripted.c", 2, why);
    return new PlatformException(call, error);
  }

  private ByteBuffer view(long address, long bytes) {
    return platform.memory().view(address, bytes).asByteBuffer();
  }

  private <T> T get(long handle, Class<T> type) {
    Object object = objects.get(handle);
    require(type.isInstance(object), handle + " is not a live " + type.getSimpleName());
    return type.cast(Objects.requireNonNull(object));
  }

  private <T> T remove(long handle, Class<T> type) {
    T object = get(handle, type);
    objects.remove(handle);
    return object;
  }
}
