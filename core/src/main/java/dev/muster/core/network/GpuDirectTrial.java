package dev.muster.core.network;

import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.platform.NativeError;
import dev.muster.platform.NetError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import dev.muster.platform.Plugin.Region;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Proves GPUDirect by a pattern. A registration can succeed where the bytes never arrive, as behind
 * an IOMMU or a switch with ACS. So a device connects to itself and writes a pattern into the GPU's
 * memory, which the driver reads back; then it reads a pattern that the driver wrote.
 */
public final class GpuDirectTrial {
  /** The size of a pattern, which is the largest page of either processor. */
  public static final int BYTES = 64 << 10;

  private static final Duration LIMIT = Duration.ofSeconds(5);
  private static final long PAUSE_NANOS = 20_000;
  private static final long LONGEST_PAUSE_NANOS = 10_000_000;

  /**
   * {@link #BYTES} of the GPU's memory, at an address that is a multiple of that, with the copies
   * to and from it that have ended when they return.
   */
  public record Scratch(
      long address, Consumer<MemorySegment> write, Consumer<MemorySegment> read) {}

  private final Platform platform;
  private final NetPlugin net;
  private final Scratch scratch;
  private final Owner owner;
  private final Deadline deadline;
  private OptionalLong sender = OptionalLong.empty();
  private OptionalLong receiver = OptionalLong.empty();
  private boolean connecting;

  private GpuDirectTrial(Platform platform, NetPlugin net, Scratch scratch, Owner owner) {
    this.platform = platform;
    this.net = net;
    this.scratch = scratch;
    this.owner = owner;
    this.deadline = Deadline.after(platform.tasks(), LIMIT);
  }

  /**
   * The first of some ways that works; without one, data is staged in host memory. It runs on the
   * thread that calls the network, with the GPU's context current, and leaves nothing behind.
   *
   * @param notes is told why each way failed
   */
  public static Optional<GpuDirect> firstThatWorks(
      Platform platform,
      NetPlugin net,
      int device,
      List<GpuDirect> ways,
      Scratch scratch,
      Consumer<String> notes) {
    // Version 4 may block in a connect until another thread accepts.
    for (GpuDirect way : net.version() == 4 ? List.<GpuDirect>of() : ways) {
      Owner owner = new Owner();
      try {
        new GpuDirectTrial(platform, net, scratch, owner).run(device, way);
        return Optional.of(way);
      } catch (PlatformException e) {
        notes.accept("GPUDirect by " + way + " does not work: " + e.getMessage());
      } finally {
        owner.unwind(notes);
      }
    }
    return Optional.empty();
  }

  private void run(int device, GpuDirect way) {
    long mappedBytes = BYTES + 2L * Plugin.HANDLE_BYTES;
    long host = platform.memory().mapAnonymous(mappedBytes);
    owner.push(() -> platform.memory().unmap(host, mappedBytes));
    connect(device, host + BYTES);
    Region gpuIn = onGpu(way, receiver.orElseThrow());
    Region gpuOut = onGpu(way, sender.orElseThrow());
    Region hostIn = onHost(host, receiver.orElseThrow());
    Region hostOut = onHost(host, sender.orElseThrow());
    MemorySegment hostBytes = platform.memory().view(host, BYTES);
    MemorySegment seen = MemorySegment.ofArray(new byte[BYTES]);

    scratch.write.accept(seen);
    hostBytes.copyFrom(pattern(1));
    transfer(hostOut, gpuIn);
    OptionalLong flush = net.flush(receiver.orElseThrow(), gpuIn);
    await("a flush", () -> flush.isEmpty() || net.test(flush.getAsLong()).isPresent());
    scratch.read.accept(seen);
    require(seen.mismatch(pattern(1)) < 0, "what the card wrote did not reach the GPU");

    scratch.write.accept(pattern(2));
    transfer(gpuOut, hostIn);
    require(hostBytes.mismatch(pattern(2)) < 0, "what the card read is not what the GPU holds");
  }

  private void connect(int device, long handle) {
    long listener = net.listen(device, handle);
    long copy = handle + Plugin.HANDLE_BYTES;
    owner.push(() -> sender.ifPresent(net::closeSend));
    owner.push(() -> receiver.ifPresent(net::closeReceive));
    // Once the listener is closed, a connect that cannot be cancelled ends with an error.
    owner.push(() -> endConnect(device, copy));
    owner.push(() -> net.closeListen(listener));
    platform
        .memory()
        .view(copy, Plugin.HANDLE_BYTES)
        .copyFrom(platform.memory().view(handle, Plugin.HANDLE_BYTES));
    await(
        "a connection",
        () -> {
          boolean connected = tryConnect(device, copy);
          receiver = receiver.isPresent() ? receiver : net.accept(listener);
          return connected && receiver.isPresent();
        });
  }

  private boolean tryConnect(int device, long handle) {
    connecting = false;
    sender = sender.isPresent() ? sender : net.connect(device, handle);
    connecting = sender.isEmpty();
    return !connecting;
  }

  private void endConnect(int device, long handle) {
    if (connecting && !net.cancelConnect(handle)) {
      try {
        var _ = poll(() -> tryConnect(device, handle), Deadline.after(platform.tasks(), LIMIT));
      } catch (PlatformException ended) {
        // That was the aim.
      }
    }
  }

  private Region onGpu(GpuDirect way, long comm) {
    return new Region(
        scratch.address, BYTES, way.register(platform, net, comm, scratch.address, BYTES, owner));
  }

  private Region onHost(long address, long comm) {
    long registration = net.register(comm, address, BYTES, Plugin.HOST);
    owner.push(() -> net.deregister(registration, comm));
    return new Region(address, BYTES, registration);
  }

  /** Either end may need the other to be called, so they take turns. */
  private void transfer(Region from, Region to) {
    Request receive = new Request(() -> net.receive(receiver.orElseThrow(), to));
    Request send = new Request(() -> net.send(sender.orElseThrow(), from));
    await(
        "a transfer",
        () -> {
          boolean received = receive.advance();
          return send.advance() && received;
        });
  }

  private void await(String what, BooleanSupplier done) {
    require(poll(done, deadline), what + " did not end within " + LIMIT.toSeconds() + " s");
  }

  private boolean poll(BooleanSupplier done, Deadline end) {
    for (long pause = PAUSE_NANOS; !done.getAsBoolean(); pause += pause / 4) {
      if (end.hasPassed()) {
        return false;
      }
      pause = Math.min(pause, LONGEST_PAUSE_NANOS);
      Interrupts.sleep(platform.tasks(), pause);
    }
    return true;
  }

  private static void require(boolean holds, String otherwise) {
    if (!holds) {
      throw new PlatformException(
          "the trial", NativeError.Source.NET, NetError.SYSTEM_ERROR.code(), otherwise);
    }
  }

  /** No two pages of it are alike. */
  private static MemorySegment pattern(int number) {
    int[] words = new int[BYTES / Integer.BYTES];
    for (int i = 0; i < words.length; i++) {
      words[i] = (number * words.length + i) * 0x9e3779b1;
    }
    return MemorySegment.ofArray(words);
  }

  /** A send or a receive, from its first try to its end. */
  private final class Request {
    private final Supplier<OptionalLong> post;
    private OptionalLong posted = OptionalLong.empty();
    private boolean done;

    Request(Supplier<OptionalLong> post) {
      this.post = post;
    }

    boolean advance() {
      posted = posted.isPresent() ? posted : post.get();
      done = done || (posted.isPresent() && net.test(posted.getAsLong()).isPresent());
      return done;
    }
  }
}
