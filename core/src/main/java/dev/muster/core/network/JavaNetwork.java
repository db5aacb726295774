package dev.muster.core.network;

import dev.muster.core.memory.Region;
import dev.muster.platform.Memory;
import dev.muster.platform.NetError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Network;
import dev.muster.platform.PlatformException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** Presents a network written in Java as a plugin, to one task, which tests requests in order. */
final class JavaNetwork implements NetPlugin {
  private interface Call<T> {
    T make() throws IOException;
  }

  private record Request(Call<OptionalInt> progress) {}

  private final Network network;
  private final Memory memory;
  private final Map<Long, Object> objects = new HashMap<>();
  private long handles;

  JavaNetwork(Network network, Memory memory) {
    this.network = network;
    this.memory = memory;
  }

  @Override
  public String name() {
    return network.name();
  }

  @Override
  public int version() {
    return 5;
  }

  @Override
  public void init(Logger logger) {
    // The process has started the network before any rank has one of these.
  }

  @Override
  public int devices() {
    return 1;
  }

  @Override
  public Properties properties(int device) {
    return new Properties(name(), "", HOST, 0, MOST_MESSAGE_BYTES);
  }

  @Override
  public long listen(int device, long handle) {
    Network.Listener listener = call("listen", NetError.SYSTEM_ERROR, network::listen);
    long known = add(listener);
    byte[] bytes = listener.handle();
    if (bytes.length > Network.MAX_HANDLE_BYTES) {
      closeListen(known);
      throw failure(
          "listen",
          NetError.INVALID_USAGE,
          "its handle is longer than " + Network.MAX_HANDLE_BYTES + " bytes");
    }
    view(handle, HANDLE_BYTES).put((byte) bytes.length).put(bytes);
    return known;
  }

  @Override
  public OptionalLong connect(int device, long handle) {
    ByteBuffer source = view(handle, HANDLE_BYTES);
    byte[] bytes = new byte[source.get()];
    source.get(bytes);
    return OptionalLong.of(
        add(call("connect", NetError.REMOTE_ERROR, () -> network.connect(bytes))));
  }

  @Override
  public OptionalLong accept(long listener) {
    return call("accept", NetError.SYSTEM_ERROR, get(listener, Network.Listener.class)::accept)
        .stream()
        .mapToLong(this::add)
        .findFirst();
  }

  @Override
  public long register(long comm, long address, long bytes, int pointer) {
    return 0;
  }

  @Override
  public void deregister(long registration, long comm) {}

  @Override
  public OptionalLong send(long comm, Region data) {
    Network.Sender sender = get(comm, Network.Sender.class);
    ByteBuffer message = view(data.address(), data.bytes()).asReadOnlyBuffer();
    return request(
        () -> {
          sender.send(message);
          return message.hasRemaining() ? OptionalInt.empty() : OptionalInt.of(message.limit());
        });
  }

  @Override
  public OptionalLong receive(long comm, Region buffer) {
    Network.Receiver receiver = get(comm, Network.Receiver.class);
    ByteBuffer message = view(buffer.address(), buffer.bytes());
    return request(
        () -> receiver.receive(message) ? OptionalInt.of(message.position()) : OptionalInt.empty());
  }

  @Override
  public OptionalLong flush(long comm, Region buffer) {
    return OptionalLong.empty();
  }

  @Override
  public OptionalInt test(long request) {
    OptionalInt size =
        call("transfer", NetError.REMOTE_ERROR, get(request, Request.class).progress);
    if (size.isPresent()) {
      objects.remove(request);
    }
    return size;
  }

  @Override
  public void closeSend(long comm) {
    close(comm);
  }

  @Override
  public void closeReceive(long comm) {
    close(comm);
  }

  @Override
  public void closeListen(long listener) {
    close(listener);
  }

  private void close(long handle) {
    Closeable object = get(handle, Closeable.class);
    objects.remove(handle);
    var _ =
        call(
            "close",
            NetError.SYSTEM_ERROR,
            () -> {
              object.close();
              return true;
            });
  }

  private OptionalLong request(Call<OptionalInt> progress) {
    return OptionalLong.of(add(new Request(progress)));
  }

  private <T> T call(String what, NetError ofInputOrOutput, Call<T> call) {
    try {
      return call.make();
    } catch (IOException e) {
      throw failure(what, ofInputOrOutput, e.toString());
    } catch (PlatformException e) {
      throw e;
    } catch (RuntimeException | LinkageError e) {
      PlatformException failure = failure(what, NetError.INTERNAL_ERROR, e.toString());
      failure.initCause(e);
      throw failure;
    }
  }

  private PlatformException failure(String what, NetError error, String why) {
    return new PlatformException(name() + "'s " + what, error.source(), error.code(), why);
  }

  private long add(Object object) {
    objects.put(++handles, object);
    return handles;
  }

  private <T> T get(long handle, Class<T> type) {
    return type.cast(Objects.requireNonNull(objects.get(handle)));
  }

  private ByteBuffer view(long address, long bytes) {
    return memory.view(address, bytes).asByteBuffer();
  }
}
